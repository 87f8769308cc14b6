import { id } from "../../commands/fields.ts";
import type { PastEvent } from "../../commands/history.ts";
import type { NewEvent } from "../../journal/event.ts";
import {
  DispatchCompleted,
  DispatchFailed,
  DispatchRequested,
  DispatchStarted,
} from "../../journal/events/dispatches.ts";
import {
  ApprovalDecided,
  ApprovalRequested,
  type Outcome,
  RunFinished,
  RunPaused,
  RunPhaseChanged,
  RunResumed,
  RunStarted,
  type Verdict,
} from "../../journal/events/runs.ts";
import type { BrigadeEvent, BrigadePayload } from "./read.ts";

/** The id of a seat or an approval that has none, as in old journals. */
const UNNAMED = "unnamed";

const PHASES = ["planning", "dispatching", "result-processing", "synthesis", "artifact_collection"];

const textOf = (value: BrigadePayload[string] | undefined): string | undefined => value?.toString();

/** Text that is no id as it stands, such as one with a newline, becomes one in quotes. */
function idOf(value: BrigadePayload[string] | undefined): string {
  return value === undefined || value === null ? UNNAMED : (id.safeParse(value).data ?? JSON.stringify(value));
}

type Translation = (payload: BrigadePayload) => NewEvent;

const finished =
  (status: Outcome): Translation =>
  ({ detail }) =>
    RunFinished({ status, reason: status === "ok" ? undefined : textOf(detail) });

const decided =
  (decision: Verdict): Translation =>
  ({ approval_id }) =>
    ApprovalDecided({ approvalId: idOf(approval_id), decision });

function translations(): Map<string, Translation> {
  const latest = new Map<string, number>();
  // Where a journal does not number its attempts, each request begins the next.
  const attemptOf = ({ seat, attempt: given }: BrigadePayload, step = 0): { dispatchId: string; attempt: number } => {
    const dispatchId = idOf(seat);
    const attempt = typeof given === "number" ? given : (latest.get(dispatchId) ?? 0) + step || 1;
    latest.set(dispatchId, attempt);
    return { dispatchId, attempt };
  };
  return new Map<string, Translation>([
    ["run.created", () => RunStarted({})],
    ...PHASES.map((phase): [string, Translation] => [`run.${phase}.started`, () => RunPhaseChanged({ phase })]),
    ["run.dispatch.requested", (payload) => DispatchRequested(attemptOf(payload, 1))],
    ["run.dispatch.observed", (payload) => DispatchStarted(attemptOf(payload))],
    ["run.dispatch.completed", (payload) => DispatchCompleted(attemptOf(payload))],
    ["run.dispatch.failed", (payload) => DispatchFailed({ ...attemptOf(payload), error: textOf(payload.detail) })],
    ["run.paused", ({ approval_id, reason }) => RunPaused({ pauseId: idOf(approval_id), reason: textOf(reason) })],
    ["run.resumed", ({ approval_id }) => RunResumed({ pauseId: idOf(approval_id) })],
    ["run.recovery.started", () => RunResumed({})],
    ["approval.requested", ({ approval_id }) => ApprovalRequested({ approvalId: idOf(approval_id) })],
    ["approval.granted", decided("granted")],
    ["approval.rejected", decided("rejected")],
    ["approval.held", decided("held")],
    ["run.completed", finished("ok")],
    ["run.failed", finished("failed")],
    ["run.interrupted", finished("cancelled")],
  ]);
}

/** One event for each of a journal's, with the original under `data.brigade`. */
export function translate(events: readonly BrigadeEvent[]): PastEvent[] {
  const byType = translations();
  return events.map(({ type, at, payload, digest }) => {
    const ours = byType.get(type)?.(payload) ?? { type: `x.brigade.${type}`, data: {} };
    return { type: ours.type, at, data: { ...ours.data, brigade: { type, payload, digest } } };
  });
}
