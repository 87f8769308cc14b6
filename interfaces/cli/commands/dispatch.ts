import { type Command, Option } from "commander";
import type * as z from "zod";
import type { Command as Rule } from "../../../commands/command.ts";
import {
  type AttemptRef,
  completeDispatch,
  failDispatch,
  requestDispatch,
  startDispatch,
} from "../../../commands/dispatches.ts";
import { acknowledged, keyOption, runOption, withStore, writeCommand } from "../action.ts";
import { jsonValue, whole } from "../input.ts";
import { tell } from "../output.ts";

const attemptOption = (): Option =>
  new Option("--attempt <n>", "refuse unless this is the latest attempt").argParser(whole);

function step(
  parent: Command,
  verb: string,
  description: string,
  rule: Rule<Rule["input"], AttemptRef>,
  done: string,
): Command {
  return writeCommand(parent, `${verb} <id>`, description)
    .addOption(runOption())
    .action(
      withStore<z.output<Rule["input"]> & { redo?: boolean }>(async (store, { args: [dispatchId], options }) => {
        const { redo, ...input } = options;
        const receipt = await store.engine.execute(rule, {
          ...input,
          dispatchId,
          ...(redo && { ifCompleted: "redo" }),
        });
        return acknowledged(receipt, `attempt ${receipt.attempt} of dispatch ${receipt.dispatchId} ${done}`);
      }),
    );
}

export function dispatchCommands(program: Command): void {
  const dispatch = program.command("dispatch").description("record the attempts of subagents");

  dispatch
    .command("run <id> <command...>")
    .usage("[options] <id> -- <command...>")
    .description("run a command as a dispatch and exit as it does; an id that has completed is skipped")
    .addOption(runOption())
    .addOption(keyOption())
    .action(
      withStore<{ run: string; key?: string }>(async (store, { args: [id = "", ...command], options, isJson }) => {
        const { dispatchCommand } = await import("../../../fleet/dispatch-command.ts");
        const outcome = await dispatchCommand(store, { ...options, id, command, stdoutToStderr: isJson });
        if (outcome.skipped) tell(`skipped dispatch ${id}: attempt ${outcome.attempt} is already ${outcome.status}`);
        else if (outcome.exitCode !== 0)
          tell(`attempt ${outcome.attempt} of dispatch ${id} ${outcome.status} (exit ${outcome.exitCode})`);
        return { json: outcome, exitCode: outcome.exitCode };
      }),
    );

  step(dispatch, "request", "open the next attempt", requestDispatch, "is requested")
    .option("--owner-pid <pid>", "the process that will record the outcome (default: the run's owner)", whole)
    .option("--redo", "even if this id has completed")
    .option("--meta <json>", "a JSON object to keep with the attempt", jsonValue)
    .option("--transcript <json>", "provenance for its pages: {id, source, hash, date, chunk}", jsonValue);
  step(dispatch, "start", "record that the work has begun", startDispatch, "has started")
    .addOption(attemptOption())
    .option("--pid <pid>", "the process that does the work", whole);
  step(dispatch, "complete", "record success", completeDispatch, "completed")
    .addOption(attemptOption())
    .option("--result <json>", "a JSON value to keep", jsonValue);
  step(dispatch, "fail", "record failure", failDispatch, "failed")
    .addOption(attemptOption())
    .option("--error <text>", "what went wrong")
    .option("--exit-code <n>", "the process's exit code", whole);
}
