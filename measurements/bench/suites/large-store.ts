import { join } from "node:path";
import { spawnSync } from "node:child_process";
import {
  bareNodeMs,
  CLI,
  coldEnv,
  coldMs,
  compare,
  figure,
  isWanted,
  LIBRARY,
  node,
  perSecond,
  runlog,
  scratch,
} from "../harness.ts";
import { parseJournal } from "../peers.ts";
import { largeStore } from "../stores.ts";

const dir = await largeStore();
const events = parseJournal(dir);
const cli = (store: string, ...args: string[]): string[] => [CLI, "--store", store, ...args];

await compare({
  title: "Replay into a fold, checksums verified",
  unit: "events/s",
  ours: () =>
    perSecond(events, async () => {
      const store = await runlog.openStore({ dir });
      const counted = await store.replay(0, (count: number) => count + 1);
      await store.close();
      if (counted !== events) throw new Error(`replayed ${counted} of ${events} events`);
    }),
  peers: { "reading and parsing alone": { measure: () => perSecond(events, () => parseJournal(dir)), target: 0.5 } },
});

const parsing = `const { readdirSync, readFileSync } = require("fs"), { join } = require("path"); (${parseJournal})(process.argv[1])`;
const parsingMs = () => coldMs(["-e", parsing, dir]);
const reportingPeak = [
  "--import",
  'data:text/javascript,process.on("exit", () => console.log(process.resourceUsage().maxRSS))',
];

for (const [command, target] of [
  ["doctor", 1.5],
  ["rebuild", 6],
] as const) {
  const title = `${command}, 1M events`;
  const peers = { "reading and parsing alone": { measure: parsingMs, target } };
  await compare({ title, unit: "ms", rounds: 3, ours: () => coldMs(cli(dir, command)), peers });
  if (!isWanted(title)) continue;
  const peak =
    Number(
      node([...reportingPeak, ...cli(dir, command)])
        .trim()
        .split("\n")
        .at(-1),
    ) / 1024;
  console.log(`  peak memory ${figure(peak)} MiB  target < 256 MiB: ${peak < 256 ? "met" : "MISSED"}`);
}

const fresh = join(scratch(), ".runlog");
const appendMs = (store: string) => coldMs(cli(store, "append"), { input: '{"type":"x.note","data":{"n":1}}\n' });
await appendMs(fresh);

await compare({
  title: "Cold append, 1M-event store",
  unit: "ms",
  rounds: 31,
  ours: () => appendMs(dir),
  peers: {
    "node -e 0": { measure: bareNodeMs, target: 3.5 },
    "a new store": { measure: () => appendMs(fresh), target: 1.15 },
  },
});

/** Dies with eight dispatches open, and a thousand events that the views have not saved. */
const crash = `const store = await (await import(${JSON.stringify(LIBRARY)})).openStore({ dir: process.argv[1] });
  const run = await store.runs.start();
  await run.appendAll(Array.from({ length: 1000 }, (_, n) => ({ type: "x.note", data: { n } })));
  for (let seat = 0; seat < 8; seat++) await run.dispatch("seat-" + seat);
  process.kill(process.pid, "SIGKILL");`;

await compare({
  title: "recover after a kill, 1M-event store",
  unit: "ms",
  rounds: 11,
  ours() {
    const { signal } = spawnSync(process.execPath, ["--input-type=module", "-e", crash, dir], { env: coldEnv });
    if (signal !== "SIGKILL") throw new Error("the writer was not killed");
    return coldMs(cli(dir, "recover"));
  },
  peers: { "node -e 0": { measure: bareNodeMs, target: 5 } },
});
