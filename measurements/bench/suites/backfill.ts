import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { CLI, coldMs, compare, inScratch, isWanted, milliseconds, node, scaled, scratch } from "../harness.ts";

const CONCURRENCY = 2;
const PAGE = "---\ntitle: A page\n---\nIts text.\n";

const AGENTS = {
  "a Node agent": [process.execPath, "-e", `fs.readFileSync(0); fs.writeSync(1, ${JSON.stringify(PAGE)})`],
  "a shell agent": ["sh", "-c", `cat >/dev/null; printf %s '${PAGE}'`],
};

/** It spawns the agent on one fixed input and drops what it prints: no corpus is read, and nothing is stored. */
const BARE_LOOP = `
  const [count, program, ...args] = JSON.parse(process.argv[1]);
  let left = count;
  const next = () => {
    if (left-- <= 0) return;
    const agent = child_process.spawn(program, args);
    agent.stdout.resume();
    agent.stdin.end("x".repeat(3000));
    agent.on("close", (code) => (code === 0 ? next() : process.exit(1)));
  };
  for (let slot = 0; slot < ${CONCURRENCY}; slot++) next();`;

function corpusOf(count: number, chars: number): string {
  const corpus = scratch();
  for (let number = 0; number < count; number++) {
    const folder = join(corpus, "chat", `2026-03-${String(1 + (number % 28)).padStart(2, "0")}`);
    const line = `User: this is conversation ${number}, and it goes on for some time.\n`;
    mkdirSync(folder, { recursive: true });
    writeFileSync(join(folder, `talk-${number}.md`), line.repeat(Math.ceil(chars / line.length)));
  }
  return corpus;
}

function runBackfill(dir: string, corpus: string, count: number, agent: string[], nodeFlags: string[] = []): string {
  const flags = ["--json", "--store", join(dir, ".runlog"), "--concurrency", String(CONCURRENCY)];
  const output = node([...nodeFlags, CLI, "backfill", corpus, ...flags, "--", ...agent]);
  const { pages } = JSON.parse(output.split("\n")[0]);
  if (pages !== count) throw new Error(`the backfill stored ${pages} pages, not ${count}`);
  return output;
}

const TRANSCRIPTS = scaled(5000);

for (const [name, agent] of Object.entries(AGENTS)) {
  const title = `Backfill of ${TRANSCRIPTS} transcripts through ${name}`;
  if (!isWanted(title)) continue;
  const corpus = corpusOf(TRANSCRIPTS, 3000);
  const bare = () => coldMs(["-e", BARE_LOOP, JSON.stringify([TRANSCRIPTS, ...agent])]);
  await compare({
    title,
    unit: "ms",
    rounds: 3,
    ours: () => inScratch((dir) => milliseconds(() => runBackfill(dir, corpus, TRANSCRIPTS, agent))),
    peers: { "a bare loop that only spawns it": { measure: bare, target: 1.5 } },
  });
}

function peakMiB(count: number, chars: number): Promise<number> {
  return inScratch((dir) => {
    const probe = join(dir, "peak.cjs");
    writeFileSync(probe, 'process.on("exit", () => console.log(process.resourceUsage().maxRSS));');
    const output = runBackfill(dir, corpusOf(count, chars), count, AGENTS["a shell agent"], ["-r", probe]);
    return Number(output.split("\n")[1]) / 1024;
  });
}

await compare({
  title: `Peak memory of a backfill of ${TRANSCRIPTS} transcripts of 90 kB`,
  unit: "MiB",
  rounds: 1,
  ours: () => peakMiB(TRANSCRIPTS, 90_000),
  peers: {
    "the same with a third of the bytes": { measure: () => peakMiB(TRANSCRIPTS, 30_000), target: 1.25 },
    // Garbage from larger files waits longer to be collected, up to a plateau.
    "the same with a thirtieth": { measure: () => peakMiB(TRANSCRIPTS, 3000) },
  },
});
