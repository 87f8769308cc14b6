import { type Command, Option } from "commander";
import { ON_FULL, type Outcome, OUTCOMES } from "../../../journal/events/runs.ts";
import { RUN_STATUSES, type RunStatus } from "../../../projections/runs.ts";
import type { WriteOptions } from "../../../store/run.ts";
import type { StartOptions } from "../../../store/runs.ts";
import { acknowledged, reading, withStore, writeCommand } from "../action.ts";
import { jsonValue, whole } from "../input.ts";
import { renderRun, renderRuns } from "../run-view.ts";

const ownerOption = (): Option =>
  new Option("--owner-pid <pid>", "the process whose death interrupts the run ($$ in a shell)").argParser(whole);

type Pausing = WriteOptions & { pause?: string };

export function runCommands(program: Command): void {
  const run = program.command("run").description("start, steer and inspect runs");

  writeCommand(run, "start [id]", "start a run, and print its id")
    .addOption(ownerOption())
    .option("--resume", "if the run is there and unfinished, take it over")
    .addOption(new Option("--on-full <what>", "at a bound, refuse (the default) or open a new part").choices(ON_FULL))
    .option("--meta <json>", "a JSON object to keep with the run", jsonValue)
    .action(
      withStore<StartOptions>(async (store, { args: [id], options }) => {
        const started = await store.runs.start({ ownerPid: null, ...options, id });
        return { json: { id: started.id, ...started.receipt }, text: () => [started.id] };
      }),
    );

  writeCommand(run, "phase <id> <phase>", "name what the run is doing now").action(
    withStore<WriteOptions>(async (store, { args: [id = "", phase = ""], options }) =>
      acknowledged(await store.runs.get(id).phase(phase, options), `run ${id} is in phase ${phase}`),
    ),
  );

  writeCommand(run, "pause <id>", "allow no new dispatch until this pause is closed")
    .option("--pause <pause>", "an id for the pause (default: a new one)")
    .option("--reason <text>", "why")
    .action(
      withStore<Pausing>(async (store, { args: [id = ""], options: { pause, ...options } }) => {
        const receipt = await store.runs.get(id).pause({ ...options, pauseId: pause });
        return acknowledged(receipt, `run ${id} is paused by ${receipt.pauseId}`);
      }),
    );

  writeCommand(run, "resume <id>", "close a pause, or carry on after an interruption")
    .option("--pause <pause>", "the pause to close, if several are open")
    .addOption(ownerOption())
    .action(
      withStore<Pausing>(async (store, { args: [id = ""], options: { pause, ...options } }) => {
        const receipt = await store.runs.get(id).resume({ ownerPid: null, ...options, pauseId: pause });
        return acknowledged(
          receipt,
          receipt.pauseId ? `pause ${receipt.pauseId} of run ${id} is closed` : `run ${id} is resumed`,
        );
      }),
    );

  writeCommand(run, "continue <id>", "open a new part, from which the bounds count afresh").action(
    withStore<WriteOptions>(async (store, { args: [id = ""], options }) => {
      const receipt = await store.runs.get(id).continue(options);
      return acknowledged(receipt, `run ${id} is in part ${receipt.part}`);
    }),
  );

  writeCommand(run, "finish <id>", "end a run; unless it ends ok, its open dispatches are interrupted")
    .addOption(new Option("--status <status>", "how it ended").choices(OUTCOMES).default("ok"))
    .option("--reason <text>", "why")
    .action(
      withStore<WriteOptions & { status: Outcome }>(async (store, { args: [id = ""], options }) =>
        acknowledged(await store.runs.get(id).finish(options), `run ${id} finished ${options.status}`),
      ),
    );

  run
    .command("show <id>")
    .description("show a run's headroom and timeline")
    .action(
      reading(async (store, { args: [id = ""] }) => {
        const report = await store.runs.get(id).show();
        return { json: report, text: () => renderRun(report) };
      }),
    );

  run
    .command("list")
    .description("list the runs, newest first")
    .addOption(new Option("--status <status>", "only those with this status").choices(RUN_STATUSES))
    .action(
      reading<{ status?: RunStatus }>(async (store, { options }) => {
        const runs = await store.runs.list(options);
        return { json: runs, text: () => renderRuns(runs) };
      }),
    );
}
