import type { Json } from "../../system/json.ts";
import { ofCurrentText } from "./current.ts";

/** What a search looks through. */
export interface Searchable {
  readonly title: string;
  readonly labels: string;
  readonly body: string;
}

/** Scripts that put no spaces between words. The tokeniser would take a whole sentence of them for one. */
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}\p{sc=Thai}\p{sc=Lao}\p{sc=Khmer}\p{sc=Myanmar}ー]+/gu;
const SEPARATOR = "\u2063";

/** Makes each character of such scripts a token, so that a word is found as a phrase of them. */
export function tokenisable(text: string): string {
  const clean = text.replaceAll("\0", " ");
  if (!/[\u0300-\uffff]/.test(clean)) return clean;
  return clean.normalize().replace(UNSPACED, (run) => SEPARATOR + [...run].join(SEPARATOR) + SEPARATOR);
}

export const readable = (indexed: string): string => indexed.replaceAll(SEPARATOR, "");

const wordsOf = (values: (Json | undefined)[]): string =>
  values
    .flat()
    .filter((value) => typeof value === "string")
    .join(" ");

export const searchable = ofCurrentText(
  "runlog.search",
  1,
  ({ slug, text, bodyAt, frontmatter: { title, tags, topics, question, aliases, description } }): Searchable => ({
    title: tokenisable(wordsOf([title, aliases])),
    labels: tokenisable(wordsOf([slug, tags, topics, question, description])),
    body: tokenisable(text.slice(bodyAt)),
  }),
);

/** The user's words as an FTS5 query: each is a quoted string, so none is ever syntax. */
export function matchAll(words: string): string {
  const phrases = tokenisable(words.toWellFormed()).split(/\s+/);
  return [...new Set(phrases)]
    .filter((phrase) => /[\p{L}\p{N}]/u.test(phrase))
    .map((phrase) => `"${phrase.replaceAll('"', '""')}"`)
    .join(" ");
}
