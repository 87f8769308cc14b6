import { decideApproval, requestApproval } from "../../../commands/approvals.ts";
import { retryFields } from "../../../commands/command.ts";
import { appendCustom } from "../../../commands/custom.ts";
import {
  completeDispatch,
  failDispatch,
  interruptDispatch,
  requestDispatch,
  startDispatch,
} from "../../../commands/dispatches.ts";
import { id, jsonObject } from "../../../commands/fields.ts";
import { changePhase, continueRun, finishRun, pauseRun, resumeRun, startRun } from "../../../commands/runs.ts";
import { appendable, callFor } from "../../../store/appending.ts";
import { excerptRun, listSomeRuns, runListing, runQuery } from "../../../store/listings.ts";
import { attemptReceipt, listOf, receipt, run, runSummary } from "../../results.ts";
import { commandRoute, defineRoute, type Route } from "../route.ts";

const appendEvent: Route = {
  name: "event.append",
  method: "POST",
  path: "/runs/{run}/events",
  summary: 'Append one event: your own, whose type begins with "x.", or a built-in one, which its rule judges',
  input: appendable.extend({ run: id, data: jsonObject("data").optional(), ...retryFields }),
  output: receipt,
  status: 201,
  call({ engine }, { run, ...event }) {
    return engine.submit(callFor(engine, run as string, event));
  },
};

const ofRun = (verb: string, summary: string) => ({ path: `/runs/{run}/${verb}`, summary, output: receipt });

const ofAttempt = (verb: string, summary: string) => ({
  ...ofRun(`dispatches/{dispatchId}/${verb}`, summary),
  output: attemptReceipt,
});

export const RUN_ROUTES: Route[] = [
  defineRoute({
    name: "run.list",
    method: "GET",
    path: "/runs",
    summary: "List runs, newest first",
    input: runListing,
    output: listOf(runSummary),
    call: listSomeRuns,
  }),
  defineRoute({
    name: startRun.name,
    method: "POST",
    path: "/runs",
    summary: "Start a run. It has no owner unless ownerPid names one",
    input: startRun.input.omit({ run: true }).extend({ id: id.optional().describe("By default, a new id") }),
    output: receipt,
    status: 201,
    // The server outlives its callers, so it must not pass for their owner.
    call: async (store, { ownerPid = null, ...input }) => (await store.runs.start({ ...input, ownerPid })).receipt,
    headers: (started) => ({ location: `/runs/${encodeURIComponent(started.run)}` }),
  }),
  defineRoute({
    name: "run.show",
    method: "GET",
    path: "/runs/{run}",
    summary: "Show a run, with its latest dispatch attempts",
    input: runQuery,
    output: run,
    call: excerptRun,
  }),
  commandRoute(changePhase, ofRun("phase", "Enter a phase")),
  commandRoute(pauseRun, ofRun("pause", "Open a pause")),
  commandRoute(resumeRun, ofRun("resume", "Close a pause, or carry on after an interruption")),
  commandRoute(continueRun, ofRun("continue", "Open a new part, from which the bounds count afresh")),
  commandRoute(finishRun, ofRun("finish", "Finish a run")),
  appendEvent,
  commandRoute(appendCustom, { ...ofRun("batches", "Append several events of your own, all or none"), status: 201 }),
  commandRoute(requestDispatch, {
    ...ofRun("dispatches", "Request the next attempt of a dispatch"),
    output: attemptReceipt,
    status: 201,
  }),
  commandRoute(startDispatch, ofAttempt("start", "Record that an attempt has started")),
  commandRoute(completeDispatch, ofAttempt("complete", "Record an attempt's result")),
  commandRoute(failDispatch, ofAttempt("fail", "Record an attempt's failure")),
  commandRoute(interruptDispatch, ofAttempt("interrupt", "Record that an attempt was cut short")),
  commandRoute(requestApproval, { ...ofRun("approvals", "Ask for an approval"), status: 201 }),
  commandRoute(decideApproval, ofRun("approvals/{approvalId}/decide", "Grant, reject or hold an approval")),
];
