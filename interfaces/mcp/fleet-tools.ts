import * as z from "zod";
import { excerptRun, listSomeSessions, runQuery, sessionListing } from "../../store/listings.ts";
import * as results from "../results.ts";
import { abridge, BUDGET_CHARS, firstOf, lastOf } from "./bounds.ts";
import { boundedListing, defineTool } from "./tool.ts";

const listSessions = defineTool({
  name: "list_sessions",
  description:
    "List the agent sessions of this project, newest first, with each one's role, folder and when it was last seen. " +
    "`status` is what was recorded; `alive` is whether its process runs right now, or null if that cannot be checked.",
  input: sessionListing,
  output: results.listOf(results.session),
  call: async (store, query) => boundedListing(await listSomeSessions(store, query), ({ id }) => id),
});

const getRun = defineTool({
  name: "get_run",
  description:
    "Show where a run stands: its status, phase, pauses, approvals, and its latest dispatch attempts with their results " +
    'or errors. Use it to see what is done before you repeat work. Facts that name no run are in the run "main". ' +
    "While next is not null, pass it as after for earlier attempts.",
  input: runQuery,
  output: results.run.extend({
    truncated: z.boolean().describe("True when older milestones, pauses or approvals were left out"),
  }),
  async call(store, query) {
    const { dispatches, milestones, pauses, approvals, next, ...summary } = await excerptRun(store, query);
    const shown = lastOf(dispatches, BUDGET_CHARS / 2);
    const share = BUDGET_CHARS / 6;
    const rest = {
      milestones: lastOf(milestones, share),
      pauses: lastOf(pauses, share),
      approvals: lastOf(approvals, share),
    };
    return {
      ...abridge(summary),
      ...rest,
      dispatches: shown,
      next: shown.length < dispatches.length ? shown[0]!.seq : next,
      truncated: Object.values(rest).flat().length < milestones.length + pauses.length + approvals.length,
    };
  },
});

const WORST_FIRST = ["FAIL", "WARN", "OK"];

const doctor = defineTool({
  name: "doctor",
  description:
    "Check the store's health, changing nothing. Findings come worst first, and each problem has its fix, usually a " +
    "command for the user to run. Use it when another tool fails for a reason that is not your input.",
  input: z.strictObject({ deep: z.boolean().optional().describe("Also replay the whole journal, which is slow") }),
  output: results.diagnosis.extend({ omitted: z.int().describe("How many findings were left out") }),
  async call(store, options) {
    const { status, checks } = await store.doctor(options);
    const shown = firstOf(checks.toSorted((a, b) => WORST_FIRST.indexOf(a.status) - WORST_FIRST.indexOf(b.status)));
    return { status, checks: shown, omitted: checks.length - shown.length };
  },
});

export const FLEET_TOOLS = [listSessions, getRun, doctor];
