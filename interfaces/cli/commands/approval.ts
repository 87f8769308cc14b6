import { Argument, type Command } from "commander";
import { type Verdict, VERDICTS } from "../../../journal/events/runs.ts";
import type { WriteOptions } from "../../../store/run.ts";
import { acknowledged, reading, runOption, withStore, writeCommand } from "../action.ts";
import { decimal } from "../input.ts";
import { line, statusWord } from "../terminal.ts";

type InRun = WriteOptions & { run: string };

export function approvalCommands(program: Command): void {
  const approval = program.command("approval").description("ask a person before going on");

  writeCommand(approval, "request <id>", "ask for a decision; asking again changes nothing")
    .addOption(runOption())
    .option("--question <text>", "what is to be decided")
    .action(
      withStore<InRun>(async (store, { args: [id = ""], options: { run, ...options } }) =>
        acknowledged(await store.runs.get(run).requestApproval(id, options), `approval ${id} is requested`),
      ),
    );

  writeCommand(approval, "decide <id>", "give the decision; held puts it off")
    .addArgument(new Argument("<decision>").choices(VERDICTS))
    .addOption(runOption())
    .option("--by <name>", "who decided")
    .option("--reason <text>", "why")
    .action(
      withStore<InRun>(async (store, { args: [id = "", decision], options: { run, ...options } }) =>
        acknowledged(
          await store.runs.get(run).decideApproval(id, decision as Verdict, options),
          `approval ${id} is ${decision}`,
        ),
      ),
    );

  approval
    .command("wait <id>")
    .description("block until the decision: exit 0 if it is granted, 1 if it is rejected")
    .addOption(runOption())
    .option("--timeout <seconds>", "give up, with exit 1, after this long", decimal)
    .action(
      reading<{ run: string; timeout?: number }>(async (store, { args: [id = ""], options: { run, timeout } }) => {
        const decided = await store.runs.get(run).waitForApproval(id, { timeoutMs: timeout && timeout * 1000 });
        const text = line(`approval ${id} is`, statusWord(decided.status), decided.reason && `(${decided.reason})`);
        return { json: decided, text: () => [text], exitCode: decided.status === "granted" ? 0 : 1 };
      }),
    );
}
