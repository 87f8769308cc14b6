import { incrementBase32, ulid } from "ulid";
import { rememberingLast } from "../system/remember.ts";

let lastId = { ms: 0, id: "" };

/** Each is greater than the one before. The library's monotonic factory does the same, but spells the time anew for each. */
export function newId(ms = Date.now()): string {
  // Ids must be unique, not secret, and the default source of randomness costs a system call for each character.
  if (ms > lastId.ms) lastId = { ms, id: ulid(ms, Math.random) };
  else lastId.id = incrementBase32(lastId.id);
  return lastId.id;
}

const spell = rememberingLast((ms: number) => new Date(ms).toISOString());

export const timestamp = (ms = Date.now()): string => spell(ms);
