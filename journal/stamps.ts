import { incrementBase32, ulid } from "ulid";

let lastId = { ms: 0, id: "" };

/** Each is greater than the one before. The library's monotonic factory does the same, but spells the time anew for each. */
export function newId(ms = Date.now()): string {
  // Ids must be unique, not secret, and the default source of randomness costs a system call for each character.
  if (ms > lastId.ms) lastId = { ms, id: ulid(ms, Math.random) };
  else lastId.id = incrementBase32(lastId.id);
  return lastId.id;
}

let last = { ms: 0, text: "" };

export function timestamp(ms = Date.now()): string {
  if (ms !== last.ms) last = { ms, text: new Date(ms).toISOString() };
  return last.text;
}
