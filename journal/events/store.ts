import type { JsonObject } from "../../system/json.ts";
import { builtIn } from "../event.ts";

/** A null value returns the setting to its default. */
export const ConfigSet = builtIn("config.set").of<{ setting: string; value: number | null }>();
export const RecoveryCompleted = builtIn("recovery.completed").of<JsonObject>();
/** Stands at each position that a salvage gave up, and names the whole range. */
export const JournalGap = builtIn("journal.gap").of<{ from: number; to: number }>();
/** Seals a log whose events were copied elsewhere. */
export const JournalMoved = builtIn("journal.moved").of<{ to: string }>();
/** Holds the idempotency key of a command that changed nothing. */
export const KeyRecorded = builtIn("key.recorded").of<Record<string, never>>();
