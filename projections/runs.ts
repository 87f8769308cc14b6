import { type Event, type EventOf, MAIN_RUN } from "../journal/event.ts";
import type * as Dispatches from "../journal/events/dispatches.ts";
import type * as Runs from "../journal/events/runs.ts";
import { JournalGap } from "../journal/events/store.ts";
import type { ProcessIdentity } from "../system/identity.ts";
import type { JsonObject } from "../system/json.ts";
import { defineProjection } from "./projection.ts";

export const RUN_STATUSES = ["running", "paused", "interrupted", "ok", "failed", "cancelled"] as const;
export type RunStatus = (typeof RUN_STATUSES)[number];

/** What changes only now and then, apart from the counts that every event moves. */
export interface Lifecycle {
  readonly onFull: Runs.OnFull;
  readonly openPauses: readonly string[];
  readonly owner?: ProcessIdentity;
  readonly meta?: JsonObject;
  readonly phase?: string;
  readonly interrupted?: boolean;
  readonly outcome?: Runs.Outcome;
  readonly reason?: string;
}

export interface Run {
  readonly id: string;
  readonly lifecycle: Lifecycle;
  readonly startedAt: string;
  readonly updatedAt: string;
  readonly firstPosition: number;
  readonly lastPosition: number;
  readonly seq: number;
  readonly events: number;
  readonly bytes: number;
  /** The bounds count these: the events and bytes since the last `run.continued`. */
  readonly part: number;
  readonly partEvents: number;
  readonly partBytes: number;
}

export function statusOf({ lifecycle }: Run): RunStatus {
  if (lifecycle.outcome) return lifecycle.outcome;
  if (lifecycle.interrupted) return "interrupted";
  return lifecycle.openPauses.length > 0 ? "paused" : "running";
}

type Exported<Module> = EventOf<Module[keyof Module]>;
export type RunEvent = Exported<typeof Runs>;
export type DispatchEvent = Exported<typeof Dispatches>;

function evolveLifecycle(life: Lifecycle, event: RunEvent): Lifecycle {
  switch (event.type) {
    case "run.started":
      return { ...life, owner: event.data.owner, onFull: event.data.onFull ?? life.onFull, meta: event.data.meta };
    case "run.phase_changed":
      return { ...life, phase: event.data.phase };
    case "run.paused":
      return { ...life, openPauses: [...new Set([...life.openPauses, event.data.pauseId])] };
    case "run.resumed": {
      const { pauseId, owner = life.interrupted ? undefined : life.owner } = event.data;
      const openPauses = life.openPauses.filter((open) => open !== pauseId);
      const outcome = pauseId === undefined ? undefined : life.outcome;
      return { ...life, openPauses, owner, outcome, interrupted: undefined, reason: outcome && life.reason };
    }
    case "run.interrupted":
      return { ...life, interrupted: true, reason: event.data.reason };
    case "run.finished":
      return { ...life, outcome: event.data.status, reason: event.data.reason, interrupted: undefined };
    default:
      return life;
  }
}

export function newRun(id: string): Run {
  return {
    id,
    lifecycle: { onFull: id === MAIN_RUN ? "continue" : "refuse", openPauses: [] },
    startedAt: "",
    updatedAt: "",
    firstPosition: 0,
    lastPosition: 0,
    seq: 0,
    events: 0,
    bytes: 0,
    part: 1,
    partEvents: 0,
    partBytes: 0,
  };
}

export const runs = defineProjection<Run>({
  name: "runlog.runs",
  version: 1,
  key: (event) => (event.type === JournalGap.type ? undefined : event.run),
  initial: newRun,
  evolve(run, event) {
    const opensPart = event.type === "run.continued";
    return {
      id: run.id,
      lifecycle: evolveLifecycle(run.lifecycle, event as Event<unknown> as RunEvent),
      startedAt: run.startedAt || event.at,
      updatedAt: event.at,
      firstPosition: run.firstPosition || event.position,
      lastPosition: event.position,
      seq: event.seq,
      events: run.events + 1,
      bytes: run.bytes + event.bytes,
      part: opensPart ? run.part + 1 : run.part,
      partEvents: (opensPart ? 0 : run.partEvents) + 1,
      partBytes: (opensPart ? 0 : run.partBytes) + event.bytes,
    };
  },
});
