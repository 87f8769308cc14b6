import { requireRun } from "../commands/guards.ts";
import type { OnFull } from "../journal/events/runs.ts";
import { type Approval, approvals } from "../projections/approvals.ts";
import { type Attempt, dispatches } from "../projections/dispatches.ts";
import { type Milestone, milestones } from "../projections/milestones.ts";
import { type Pause, pauses } from "../projections/pauses.ts";
import { rowsOf, type State, within } from "../projections/projection.ts";
import { type Run, runs, type RunStatus, statusOf } from "../projections/runs.ts";
import { settingOf } from "../projections/store.ts";
import { type Liveness, type Processes, type ProcessIdentity, rememberingProcesses } from "../system/identity.ts";
import { copyJson, type JsonObject } from "../system/json.ts";

export interface RunSummary {
  readonly id: string;
  readonly status: RunStatus;
  readonly phase?: string;
  readonly reason?: string;
  readonly meta?: JsonObject;
  /** Absent once the run has finished. */
  readonly owner?: ProcessIdentity & { readonly liveness: Liveness };
  readonly startedAt: string;
  readonly updatedAt: string;
  /** Of its last event. */
  readonly seq: number;
  /** Over all its parts. */
  readonly events: number;
  readonly bytes: number;
  readonly onFull: OnFull;
  /** The present part, which the bounds count. */
  readonly part: { number: number; events: number; bytes: number; maxEvents: number; maxBytes: number };
}

export interface RunReport extends RunSummary {
  readonly milestones: Milestone[];
  readonly pauses: Pause[];
  readonly approvals: Approval[];
  /** One for each attempt. */
  readonly dispatches: Attempt[];
}

/** A caller's own copy of rows, the same whether they came from memory or from the file. */
export const detach = <T>(rows: T): T => (rows === undefined ? rows : (JSON.parse(JSON.stringify(rows)) as T));

function summarise(state: State, run: Run, processes: Processes): RunSummary {
  const { id, startedAt, updatedAt, seq, events, bytes } = run;
  const { phase, reason, meta, owner, outcome, onFull } = run.lifecycle;
  return {
    id,
    status: statusOf(run),
    phase,
    reason,
    startedAt,
    updatedAt,
    seq,
    events,
    bytes,
    onFull,
    meta: meta && (copyJson(meta, "meta") as JsonObject),
    owner: owner && !outcome ? { liveness: processes.liveness(owner), ...owner } : undefined,
    part: {
      number: run.part,
      events: run.partEvents,
      bytes: run.partBytes,
      maxEvents: settingOf(state, "journal.max_events"),
      maxBytes: settingOf(state, "journal.max_bytes"),
    },
  };
}

/** Newest first. */
export function listRuns(state: State, processes: Processes, status?: RunStatus): RunSummary[] {
  const remembering = rememberingProcesses(processes);
  return rowsOf(state, runs)
    .filter((run) => status === undefined || statusOf(run) === status)
    .sort((a, b) => b.firstPosition - a.firstPosition)
    .map((run) => summarise(state, run, remembering));
}

export function reportRun(state: State, processes: Processes, id: string): RunReport {
  const range = { prefix: within(id) };
  const inOrder = <Row extends { seq: number }>(rows: Row[]): Row[] => detach(rows.sort((a, b) => a.seq - b.seq));
  return {
    ...summarise(state, requireRun(id, state.get(runs, id)), processes),
    milestones: inOrder(rowsOf(state, milestones, range)),
    pauses: inOrder(rowsOf(state, pauses, range)),
    approvals: inOrder(rowsOf(state, approvals, range)),
    dispatches: inOrder(rowsOf(state, dispatches, range).flat()),
  };
}
