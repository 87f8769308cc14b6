import assert from "node:assert/strict";
import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import t from "tap";
import { initStore } from "../../store/init.ts";
import { seededRandom } from "../seed.ts";
import { ROOT, startScript, tempDir, tempStore, until } from "../support.ts";
import { sized } from "./_heavy.ts";
import { APPENDER, ORCHESTRATOR, PAGE_WRITER, PARTS, RECOVERER } from "./_soak-workers.ts";

const KILLS = sized({ full: 500, short: 30 });
const MOST_TURNS = 20;
const LONGEST_REPRIEVE_MS = 150;

const WORKERS = {
  ...{ "appender-a": APPENDER, "appender-b": APPENDER, "pages-a": PAGE_WRITER, "pages-b": PAGE_WRITER },
  ...{ orchestrator: ORCHESTRATOR, recoverer: RECOVERER },
};

// Recovery refuses a store that is not there, and may be the first to start.
const { dir } = await initStore({ dir: join(tempDir(), ".runlog") });
const random = seededRandom();

/** Kills a worker at a random moment once it is at work, and gives what it had been told was durable. */
async function liveAndDie(name, firstTurn) {
  const child = startScript(WORKERS[name], [dir, name, firstTurn]);
  // Counting turns, not time, gives a slow machine as much to lose as a fast one.
  const turns = name === "recoverer" ? 1 : 2 + random() * MOST_TURNS;
  try {
    await until(() => child.output().split("\n").length > turns || child.exitCode !== null, 300_000);
    await sleep(random() * LONGEST_REPRIEVE_MS);
  } finally {
    child.kill("SIGKILL");
  }
  const { signal, stdout, stderr } = await child.done;
  assert.equal(signal, "SIGKILL", `${name} failed by itself: ${stderr}`);
  return stdout
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line))
    .filter(({ key }) => key);
}

async function soak() {
  const acknowledged = [];
  const kills = {};
  let left = KILLS;
  async function keepKilling(name) {
    for (let turn = 0; left-- > 0; kills[name] = (kills[name] ?? 0) + 1) {
      const told = await liveAndDie(name, turn);
      acknowledged.push(...told);
      // Keys belong to a run, and each orchestrator has its own, so it must not send one again.
      turn += name === "orchestrator" ? told.length + 1 : name === "recoverer" ? 1 : told.length - 1;
    }
  }
  const lives = Object.keys(WORKERS).map((name) => keepKilling(name).finally(() => (left = 0)));
  await Promise.allSettled(lives);
  await Promise.all(lives);
  return { acknowledged, kills };
}

async function tally(store) {
  const [positions, parts, doubled] = [new Map(), new Map(), []];
  for await (const { key, position, type, data } of store.events()) {
    if (positions.has(key)) doubled.push(key);
    if (key) positions.set(key, position);
    if (type === "x.part") parts.set(data.key, (parts.get(data.key) ?? 0) + 1);
  }
  return { positions, doubled, partial: [...parts].filter(([, count]) => count !== PARTS) };
}

t.test(`${KILLS} SIGKILLs lose and double nothing`, async (t) => {
  t.teardown(() => void (t.passing() || cpSync(dir, join(ROOT, ".tap/artifacts/soak"), { recursive: true })));
  const { acknowledged, kills } = await soak();
  t.comment(`${acknowledged.length} acknowledgements; kills: ${JSON.stringify(kills)}`);
  t.strictSame(Object.keys(kills).sort(), Object.keys(WORKERS).sort());

  const store = await tempStore(t, { dir });
  t.strictSame((await store.recover()).failures, []);
  const { positions, doubled, partial } = await tally(store);
  t.strictSame(
    acknowledged.filter(({ key, position }) => positions.get(key) !== position),
    [],
    "none is lost",
  );
  t.strictSame(doubled, [], "none is doubled");
  t.strictSame(partial, [], "no command is there in part");

  for (const { slug } of await store.pages.list()) {
    const { path, text } = await store.pages.get(slug);
    t.equal(readFileSync(join(store.pages.dir, path), "utf8"), text, `the file of ${slug} is current`);
  }
  const unsettled = (await store.runs.list()).filter(({ id, status }) => id !== "main" && status !== "interrupted");
  t.strictSame(unsettled, [], "every dead orchestrator's run is settled");
  t.strictSame(
    (await store.doctor({ deep: true })).checks.filter(({ status }) => status === "FAIL"),
    [],
  );
  t.strictSame((await store.recover()).actions, [], "nothing is left to recover");
});
