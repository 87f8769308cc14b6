import { defineRecordProjection, within } from "./projection.ts";

/** What a keyed command was given and what it answered, so that a retry gets the same. */
export interface KeyedOutcome {
  readonly input?: string;
  readonly position: number;
  readonly seq: number;
  readonly type: string;
  readonly result?: object;
}

export const keys = defineRecordProjection<KeyedOutcome>({
  name: "runlog.keys",
  version: 1,
  key: ({ run, key }) => (key === undefined ? undefined : within(run, key)),
  initial: () => ({ position: 0, seq: 0, type: "" }),
  evolve: (_, { input, position, seq, type, result }) => ({ input, position, seq, type, result }),
});
