import { monotonicFactory } from "ulid";

/** Ids must be unique, not secret, and the default source costs a system call for each character. */
export const newId = monotonicFactory(Math.random);

let last = { ms: 0, text: "" };

export function timestamp(ms = Date.now()): string {
  if (ms !== last.ms) last = { ms, text: new Date(ms).toISOString() };
  return last.text;
}
