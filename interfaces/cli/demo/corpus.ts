import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";

export const SUBJECTS = [
  "queue depth",
  "flaky tests",
  "token budget",
  "release notes",
  "slow queries",
  "cache warming",
];

/** Made-up transcripts, each long enough to be worth a subagent. */
export function writeCorpus(dir: string): void {
  for (const [index, subject] of SUBJECTS.entries()) {
    const day = join(dir, "demo", `2026-03-0${index + 1}`);
    const turns = Array.from(
      { length: 30 },
      (_, turn) => `User: What about ${subject}, point ${turn}?\nAssistant: Here is point ${turn} on ${subject}.\n`,
    );
    mkdirSync(day, { recursive: true });
    writeFileSync(join(day, `${subject.replace(" ", "-")}.md`), `Subject: ${subject}\n\n${turns.join("\n")}`);
  }
}

/** Stands in for a model: it makes a page of a transcript's subject line. */
export const STAND_IN_AGENT = `
const [, subject] = /^Subject: (.*)$/m.exec(require("node:fs").readFileSync(0, "utf8"));
setTimeout(() => console.log("---\\ntitle: " + subject + "\\n---\\nA stand-in for a model wrote this about " + subject + "."), 150);
`;
