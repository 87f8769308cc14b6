import { RunFinished, RunInterrupted, RunResumed, RunStarted } from "../journal/events/runs.ts";
import { defineProjection, type State } from "./projection.ts";
import { type Run, runs } from "./runs.ts";

/** The runs that may have an owner to lose, so that recovery does not read all the others. */
export const activeRuns = defineProjection({
  name: "runlog.active-runs",
  version: 1,
  on: [RunStarted, RunResumed, RunInterrupted, RunFinished],
  key: ({ run }) => run,
  initial: () => true,
  evolve: (_, { type }) => (type === "run.started" || type === "run.resumed" ? true : null),
});

export const activeRunsOf = (state: State): Run[] => state.list(activeRuns).map(([id]) => state.get(runs, id)!);
