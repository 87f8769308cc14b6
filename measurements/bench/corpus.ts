import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scaled, scratch } from "./harness.ts";

export const PAGES = scaled(50_000);

const VOCABULARY = 20_000;

export const word = (rank: number): string => `w${rank.toString(36)}x`;

export const pageSlug = (n: number): string => `topic-${n % 100}/note-${n}`;

/** About 1 KB: a header, two links, and 160 words whose frequencies fall off as those of prose do. */
export function pageText(n: number): string {
  let seed = n + 1;
  const random = (): number => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  const words = (count: number): string =>
    Array.from({ length: count }, () => word(Math.floor(VOCABULARY ** random()))).join(" ");
  const header = `title: Note ${n} on ${words(3)}\ntype: note\ntags: [t${n % 50}, t${n % 7}]\ncreated: 2026-03-01`;
  const links = `[[note-${(n * 7 + 1) % PAGES}]] and [[${pageSlug((n + 1) % PAGES)}]]`;
  return `---\n${header}\n---\n# Note ${n}\n\n${words(80)}\n\nSee ${links}.\n\n${words(80)}\n`;
}

let folder: string | undefined;

/** A folder of 50,000 pages, made once for all suites. */
export function pageCorpus(): string {
  if (folder) return folder;
  folder = scratch();
  for (let n = 0; n < PAGES; n++) {
    const file = join(folder, `${pageSlug(n)}.md`);
    mkdirSync(dirname(file), { recursive: true });
    writeFileSync(file, pageText(n));
  }
  return folder;
}
