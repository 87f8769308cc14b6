import assert from "node:assert/strict";
import { startScript } from "../support.ts";

/** RUNLOG_HEAVY=short runs every test at a size that suits each commit. */
export const sized = ({ full, short }) => (process.env.RUNLOG_HEAVY === "short" ? short : full);

/** Runs source in plain Node, where the test runner is in no figure, and gives the JSON that it prints. */
export async function resultOf(source, args) {
  const result = await startScript(source, args).done;
  assert.equal(result.code, 0, result.stderr);
  return result.json;
}

/** About 4 kB of markdown with a header and links. It is self-contained, so that a child can be given its source. */
export function pageText(number) {
  const words = Array.from({ length: 500 }, (_, index) => `word${(number * 31 + index * index) % 997}`);
  return `---\ntitle: Page ${number}\ntags: [topic-${number % 10}]\n---\nSee [[page-${number >> 1}]].\n\n${words.join(" ")}\n`;
}
