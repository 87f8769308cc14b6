import { isAbandoned } from "../../commands/guards.ts";
import { openAttempts } from "../../projections/dispatches.ts";
import { rememberingProcesses } from "../../system/identity.ts";
import { counted, listed } from "../../system/text.ts";
import type { Check } from "../check.ts";

export const abandonedDispatches: Check = {
  name: "runs: open dispatches",
  healthy: "no open dispatch is abandoned",
  examine: ({ engine, read }) =>
    read((state) => {
      const processes = rememberingProcesses(engine.processes);
      const byRun = new Map<string, string[]>();
      for (const attempt of openAttempts(state)) {
        if (!isAbandoned(attempt, processes)) continue;
        if (!byRun.get(attempt.run)?.push(attempt.id)) byRun.set(attempt.run, [attempt.id]);
      }
      return [...byRun].map(([run, ids]) => ({
        status: "WARN",
        run,
        detail: `${counted(ids.length, "dispatch", "dispatches")} left open by a dead owner: ${listed(ids)}`,
        fix: "runlog recover",
      }));
    }),
};
