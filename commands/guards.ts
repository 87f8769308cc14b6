import { MAIN_RUN } from "../journal/event.ts";
import type { Attempt } from "../projections/dispatches.ts";
import { newRun, type Run, statusOf } from "../projections/runs.ts";
import { refuse } from "../system/errors.ts";
import type { Processes, ProcessIdentity } from "../system/identity.ts";
import { shellWord } from "../system/text.ts";

/** `main` is there from the start; any other run must have been started. */
export function requireRun(id: string, run: Run | undefined): Run {
  if (run) return run;
  if (id === MAIN_RUN) return newRun(id);
  refuse("unknown-run", `there is no run "${id}"; start it with \`runlog run start ${shellWord(id)}\``, { run: id });
}

export function requireUnfinished(id: string, found: Run | undefined): Run {
  const run = requireRun(id, found);
  if (run.lifecycle.outcome) refuseTransition(run, "it takes no more events; start a new run");
  return run;
}

export function refuseTransition(run: Run, consequence: string): never {
  const status = statusOf(run);
  const state = run.lifecycle.outcome ? `finished (${status})` : status;
  refuse("invalid-transition", `run "${run.id}" is ${state}: ${consequence}`, { run: run.id, status });
}

/** An open attempt whose outcome nobody is left to record. One whose own process may be alive is never that. */
export function isAbandoned({ owner, process }: Attempt, processes: Processes, isAssumedDead = false): boolean {
  // A worker that has exited proves nothing alone: its owner may be about to record the outcome.
  return (!process || isGone(process, processes, isAssumedDead)) && isGone(owner, processes, isAssumedDead);
}

/** Provably dead; or, where that cannot be checked, vouched for as dead by the user. */
export function isGone(subject: ProcessIdentity | undefined, processes: Processes, isAssumedDead = false): boolean {
  const liveness = processes.liveness(subject);
  return liveness === "dead" || (liveness === "unknown" && isAssumedDead);
}
