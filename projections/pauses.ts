import { RunPaused, RunResumed } from "../journal/events/runs.ts";
import { defineProjection, within } from "./projection.ts";

export interface Pause {
  readonly id: string;
  readonly status: "open" | "closed";
  readonly seq: number;
  readonly reason?: string;
  readonly pausedAt?: string;
  readonly resumedAt?: string;
}

export const pauses = defineProjection({
  name: "runlog.pauses",
  version: 1,
  on: [RunPaused, RunResumed],
  key: ({ run, data }) => (data.pauseId === undefined ? undefined : within(run, data.pauseId)),
  initial: (): Pause => ({ id: "", status: "open", seq: 0 }),
  evolve: (pause, { type, data, at, seq }): Pause =>
    type === "run.paused"
      ? { id: data.pauseId, status: "open", seq, reason: data.reason, pausedAt: at }
      : { ...pause, id: data.pauseId!, status: "closed", seq: pause.seq || seq, resumedAt: at },
});
