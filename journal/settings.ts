import * as z from "zod";
import { refuse } from "../system/errors.ts";

const whole = (min: number): z.ZodNumber => z.int().min(min);

const TABLE = {
  "journal.max_events": { schema: whole(1), default: 2048, about: "events in one part of a run" },
  "journal.max_bytes": { schema: whole(1), default: 8 * 2 ** 20, about: "stored bytes in one part of a run" },
  "store.max_bytes": { schema: whole(1), default: 4 * 2 ** 30, about: "stored bytes in the whole log" },
  "session.heartbeat_seconds": { schema: whole(0), default: 60, about: "least time between journaled heartbeats" },
  "backfill.min_chars": { schema: whole(0), default: 2000, about: "shorter transcripts are skipped" },
  "backfill.chunk_chars": { schema: whole(1), default: 100_000, about: "longer transcripts are cut" },
  "backfill.cooldown_hours": { schema: z.number().min(0), default: 12, about: "rest after a successful backfill" },
  "backfill.max_attempts": { schema: whole(1), default: 3, about: "failures before a transcript is parked" },
  "backfill.heartbeat_seconds": { schema: whole(0), default: 20, about: "time between progress lines; 0 for none" },
} as const;

export type SettingName = keyof typeof TABLE;
export type Settings = Readonly<Record<SettingName, number>>;

export const SETTING_NAMES = Object.keys(TABLE) as SettingName[];

export const DEFAULT_SETTINGS = Object.fromEntries(
  SETTING_NAMES.map((name) => [name, TABLE[name].default]),
) as Settings;

export const aboutSetting = (name: SettingName): string => TABLE[name].about;

export function parseSettingName(name: string): SettingName {
  const known = SETTING_NAMES.find((candidate) => candidate === name.toLowerCase());
  return (
    known ?? refuse("invalid-input", `there is no setting "${name}"; the settings are ${SETTING_NAMES.join(", ")}`)
  );
}

/** `Number` alone would read an empty value as 0, and "0x10" as 16. */
export function parseDecimal(text: string): number {
  return /^\s*\d+(\.\d+)?\s*$/.test(text) ? Number(text) : NaN;
}

export function parseSetting(name: SettingName, value: string | number): number {
  const { schema } = TABLE[name];
  const parsed = schema.safeParse(typeof value === "string" ? parseDecimal(value) : value);
  if (parsed.success) return parsed.data;
  const kind = schema.safeParse(1.5).success ? "number" : "whole number";
  refuse("invalid-input", `${name} takes a ${kind} of ${schema.minValue} or more, not "${value}"`, { setting: name });
}
