import { isAbandoned, requireRun } from "../../commands/guards.ts";
import { isOrphaned, settleDispatch, settleRun } from "../../commands/recovery.ts";
import { findOrphanedRuns } from "../../doctor/checks/owners.ts";
import { openAttempts } from "../../projections/dispatches.ts";
import { runs } from "../../projections/runs.ts";
import { rememberingProcesses } from "../../system/identity.ts";
import { shellWord } from "../../system/text.ts";
import type { Repair } from "../repair.ts";

export const interruptAbandonedDispatches: Repair = (engine, { run: only, assumeDead }) =>
  engine.read((state) => {
    const processes = rememberingProcesses(engine.processes);
    return openAttempts(state, only)
      .filter((attempt) => isAbandoned(attempt, processes, assumeDead))
      .map(({ run, id, attempt }) => ({
        kind: "dispatch-interrupted",
        run,
        id,
        detail: `mark attempt ${attempt} of dispatch "${id}" in run "${run}" interrupted`,
        next: `retry dispatch "${id}" in run "${run}"`,
        apply: async () => (await engine.execute(settleDispatch, { run, dispatchId: id, assumeDead })).changed,
      }));
  });

export const interruptOrphanedRuns: Repair = (engine, { run: only, assumeDead }) =>
  engine.read((state) => {
    const processes = rememberingProcesses(engine.processes);
    const orphans =
      only === undefined
        ? findOrphanedRuns(state, processes)
        : [requireRun(only, state.get(runs, only))].filter((run) => isOrphaned(run, processes, assumeDead));
    return orphans.map(({ id: run }) => ({
      kind: "run-interrupted",
      run,
      detail: `mark run "${run}" interrupted`,
      next: `runlog run resume ${shellWord(run)}`,
      apply: async () => (await engine.execute(settleRun, { run, assumeDead })).changed,
    }));
  });
