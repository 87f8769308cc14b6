import type { NewEvent } from "../../journal/event.ts";
import { callFor } from "../../store/appending.ts";
import type { Store } from "../../store/store.ts";
import { type Bounds, percentOfBounds, type Size } from "../bounds.ts";

export interface Shape {
  /** Subagents. */
  readonly seats: number;
  /** For each seat. All but the last fail. */
  readonly attempts: number;
  /** Each waits for an approval. */
  readonly pauses: number;
}

export const SCENARIOS = {
  representative: { seats: 1, attempts: 1, pauses: 0 },
  "roster-sized": { seats: 11, attempts: 2, pauses: 3 },
  "worst-case": { seats: 32, attempts: 3, pauses: 8 },
} satisfies Record<string, Shape>;

export type ScenarioName = keyof typeof SCENARIOS;

export const SCENARIO_NAMES = Object.keys(SCENARIOS) as ScenarioName[];

export interface Scenario extends Shape, Size {
  readonly name: ScenarioName;
  /** Of each ceiling. */
  readonly percent: Size;
  readonly byType: Readonly<Record<string, number>>;
  readonly hitCeiling: boolean;
  /** The step that was refused, and the bound that refused it. */
  readonly stopped?: { readonly at: string; readonly bound: string };
  /** The events of the whole run, had nothing stopped it. */
  readonly neededEvents: number;
}

interface Step extends NewEvent {
  readonly place: string;
}

const phase = (name: string): Step => ({ type: "run.phase_changed", data: { phase: name }, place: name });

function* attemptSteps(seat: number, attempt: number, isLast: boolean): Generator<Step> {
  const dispatchId = `seat-${seat}`;
  const place = `attempt ${attempt} of ${dispatchId}`;
  yield { place, type: "dispatch.requested", data: { dispatchId } };
  yield { place, type: "dispatch.started", data: { dispatchId, pid: process.pid } };
  yield isLast
    ? { place, type: "dispatch.completed", data: { dispatchId } }
    : { place, type: "dispatch.failed", data: { dispatchId, exitCode: 1, error: "the subagent exited with code 1" } };
}

function* pauseSteps(pause: number): Generator<Step> {
  const [id, place] = [`gate-${pause}`, `pause ${pause}`];
  yield { place, type: "approval.requested", data: { approvalId: id, question: "May the run go on?" } };
  yield { place, type: "run.paused", data: { pauseId: id, reason: "waiting for approval" } };
  yield { place, type: "approval.decided", data: { approvalId: id, decision: "granted" } };
  yield { place, type: "run.resumed", data: { pauseId: id } };
}

function* stepsOf({ seats, attempts, pauses }: Shape): Generator<Step> {
  yield { type: "run.started", data: { ownerPid: process.pid }, place: "the start" };
  yield phase("planning");
  yield phase("dispatching");
  for (let seat = 1; seat <= seats; seat++) {
    for (let attempt = 1; attempt <= attempts; attempt++) yield* attemptSteps(seat, attempt, attempt === attempts);
  }
  for (let pause = 1; pause <= pauses; pause++) yield* pauseSteps(pause);
  yield phase("synthesis");
  yield { type: "run.finished", data: {}, place: "the end" };
}

const STEPS_AT_ONCE = 512;

async function play({ engine }: Store, run: string, steps: Step[], signal?: AbortSignal): Promise<Scenario["stopped"]> {
  for (let first = 0; first < steps.length; first += STEPS_AT_ONCE) {
    signal?.throwIfAborted();
    const batch = steps.slice(first, first + STEPS_AT_ONCE);
    const calls = batch.map(({ type, data }) => callFor(engine, run, { type, data }));
    const { receipts, refusal } = await engine.executeInOrder(calls);
    if (!refusal) continue;
    if (refusal.code !== "bound-exceeded") throw refusal;
    const { type, place } = batch[receipts.length]!;
    return { at: `${type} (${place})`, bound: String(refusal.details.setting) };
  }
  return undefined;
}

/** Plays a run of this shape in a store that has these bounds, and counts what the store then holds. */
export async function runScenario(
  store: Store,
  name: ScenarioName,
  shape: Shape,
  bounds: Bounds,
  signal?: AbortSignal,
): Promise<Scenario> {
  const steps = [...stepsOf(shape)];
  const stopped = await play(store, name, steps, signal);
  const size = { events: 0, bytes: 0 };
  const byType: Record<string, number> = {};
  for await (const { run, type, bytes } of store.events()) {
    if (run !== name) continue;
    size.events++;
    size.bytes += bytes;
    byType[type] = (byType[type] ?? 0) + 1;
  }
  const percent = percentOfBounds(size, bounds);
  return { name, ...shape, ...size, percent, byType, hitCeiling: !!stopped, stopped, neededEvents: steps.length };
}
