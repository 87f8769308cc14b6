import { messageOf, refuse } from "./errors.ts";

export type Json = null | boolean | number | string | Json[] | JsonObject;
export interface JsonObject {
  [key: string]: Json;
}

export const MAX_NESTING = 64;

/** From here on JavaScript spells a number with an exponent, so it no longer poses as an exact integer. */
const EXPONENT_FROM = 1e21;

/**
 * A copy of `value` that JSON carries unchanged. What `JSON.stringify` would quietly alter is refused,
 * apart from a property that is `undefined`, which is left out.
 */
export function copyJson(value: unknown, name: string): Json {
  return copy(value, [name]);
}

function copy(value: unknown, path: (string | number)[]): Json {
  if (typeof value === "string" || typeof value === "boolean" || value === null) return value;
  if (typeof value === "number") {
    const size = Math.abs(value);
    if (size <= Number.MAX_SAFE_INTEGER || (size >= EXPONENT_FROM && size !== Infinity)) return value + 0;
    refuseNumber(path.join("."), String(value));
  }
  if (path.length > MAX_NESTING) {
    refuse("too-large", `${path[0]} nests deeper than ${MAX_NESTING} levels, or holds itself; flatten it`);
  }
  if (Array.isArray(value)) return Array.from(value, (item, index) => copyChild(item, index, path));
  if (!isPlainObject(value)) {
    const kind = typeof value === "object" ? `a ${value.constructor.name}` : typeof value;
    refuse("invalid-input", `${path.join(".")}: JSON cannot carry ${kind}; convert it to a string or a plain object`);
  }
  // Spreading keeps a "__proto__" key as data, where assigning it to a new object would not.
  const object = { ...value };
  for (const key in object) {
    const child = object[key];
    if (child === undefined) delete object[key];
    else if (typeof child !== "string") object[key] = copyChild(child, key, path);
  }
  return object as JsonObject;
}

function copyChild(child: unknown, key: string | number, path: (string | number)[]): Json {
  path.push(key);
  const copied = copy(child, path);
  path.pop();
  return copied;
}

export function isPlainObject(value: unknown): value is Record<string, unknown> {
  if (typeof value !== "object" || value === null) return false;
  const prototype: unknown = Object.getPrototypeOf(value);
  return prototype === Object.prototype || prototype === null;
}

function refuseNumber(place: string, spelling: string): never {
  refuse("invalid-input", `${place}: JSON cannot carry ${spelling} exactly; put it in quotes`);
}

const MAY_BE_INEXACT = /[\d.]{16}|\d[eE][+-]?\d{3}/;
const ESCAPE = /\\./g;
const STRING_OR_NUMBER = /"[^"]*"|-?(\d+(?:\.\d+)?)(?:[eE][+-]?\d+)?/g;
const MAX_PRECISION = 100;

const significant = (digits: string): string => /[1-9](?:\d*[1-9])?/.exec(digits.replace(".", ""))?.[0] ?? "";

/** Whether a double holds every digit of a number as it was written. */
export function isExactNumber(spelling: string): boolean {
  const value = Math.abs(Number(spelling));
  const mantissaOf = (text: string): string => significant(text.split(/[eE]/)[0]!);
  const digits = mantissaOf(spelling);
  if (digits === "") return true;
  if (!Number.isFinite(value) || digits.length > MAX_PRECISION) return false;
  return digits === mantissaOf(String(value)) || digits === mantissaOf(value.toPrecision(digits.length));
}

/** `JSON.parse`, but a number that it would round is refused. `advice` says what to do about bad syntax. */
export function parseJson(text: string, advice?: string): unknown {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    refuse("invalid-input", `not valid JSON (${messageOf(error)})${advice ? `; ${advice}` : ""}`);
  }
  if (MAY_BE_INEXACT.test(text)) {
    for (const [token, mantissa] of text.replace(ESCAPE, "").matchAll(STRING_OR_NUMBER)) {
      if (mantissa !== undefined && !isExactNumber(token))
        refuseNumber("a number", token.replace(/(?<=^.{40}).+/, "…"));
    }
  }
  return value;
}

/** The same text for the same value, whatever the order of its keys. */
export function canonicalJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(canonicalJson).join(",")}]`;
  if (!isPlainObject(value)) return JSON.stringify(value);
  let text = "";
  for (const key of Object.keys(value).sort()) {
    if (value[key] !== undefined) text += `${text && ","}${JSON.stringify(key)}:${canonicalJson(value[key])}`;
  }
  return `{${text}}`;
}
