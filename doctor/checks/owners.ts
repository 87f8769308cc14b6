import { isOrphaned } from "../../commands/recovery.ts";
import { activeRunsOf } from "../../projections/active-runs.ts";
import type { State } from "../../projections/projection.ts";
import type { Run } from "../../projections/runs.ts";
import { describeProcess, type Processes, rememberingProcesses } from "../../system/identity.ts";
import type { Check } from "../check.ts";

export function findOrphanedRuns(state: State, processes: Processes): Run[] {
  return activeRunsOf(state).filter((run) => isOrphaned(run, processes));
}

export const orphanedRuns: Check = {
  name: "runs: owners",
  healthy: "no unfinished run has a dead owner",
  examine: ({ engine, read }) =>
    read((state) =>
      findOrphanedRuns(state, rememberingProcesses(engine.processes)).map(({ id, lifecycle }) => ({
        status: "WARN",
        run: id,
        detail: `unfinished, and its owner (${describeProcess(lifecycle.owner!)}) is dead`,
        fix: "runlog recover",
      })),
    ),
};
