import t from "tap";
import { fillRuns } from "../../measurements/bench/stores.ts";
import { spreadOf } from "../../measurements/percentiles.ts";
import { startScript, tempStore, until } from "../support.ts";
import { pageText, resultOf, sized } from "./_heavy.ts";

const READS = sized({ full: 2000, short: 150 });
const WRITERS = sized({ full: 4, short: 2 });

const READER = `
  const store = await runlog.openStore({ dir: args[0] });
  const reads = {
    search: async (turn) => (await store.pages.search("topic-" + (turn % 10))).length === 20,
    "run show": async (turn) => (await store.runs.get("run-" + (turn % 20)).show()).dispatches.length === 24,
  };
  const times = { search: [], "run show": [] };
  let wrong = 0;
  const before = (await store.status()).events;
  for (let turn = -20; turn < args[1]; turn++) {
    for (const [name, read] of Object.entries(reads)) {
      const started = performance.now();
      if (!(await read(Math.abs(turn)))) wrong++;
      if (turn >= 0) times[name].push(performance.now() - started);
    }
  }
  console.log(JSON.stringify({ times, wrong, written: (await store.status()).events - before }));
  await store.close();`;

const WRITER = `
  const store = await runlog.openStore({ dir: args[0] });
  let isStopped = false;
  process.stdin.on("end", () => (isStopped = true)).resume();
  for (let turn = 0; !isStopped; turn++) {
    await store.main.append("x.tick", { turn });
    if (turn % 10 === 0) await store.pages.put({ slug: "busy-" + args[1], content: "turn " + turn });
    if (turn === 0) console.log("ready");
  }
  await store.close();`;

t.test("reads stay right beside busy writers, and their latency is reported", async (t) => {
  const store = await tempStore(t);
  await fillRuns(store, 20);
  for (let page = 0; page < 200; page++) await store.pages.put({ slug: `page-${page}`, content: pageText(page) });
  await store.close();

  const alone = await resultOf(READER, [store.dir, READS]);
  const writers = Array.from({ length: WRITERS }, (_, name) => startScript(WRITER, [store.dir, name], { input: null }));
  const stop = () => writers.forEach((writer) => writer.stdin.end());
  t.teardown(stop);
  await until(() => writers.every((writer) => writer.output().includes("ready")));
  const beside = await resultOf(READER, [store.dir, READS]);
  stop();

  for (const writer of writers) t.hasStrict(await writer.done, { code: 0, stderr: "" });
  t.strictSame([alone.wrong, beside.wrong, alone.written], [0, 0, 0]);
  t.ok(beside.written > 0, `${WRITERS} writers added ${beside.written} events meanwhile`);
  for (const name of Object.keys(alone.times)) {
    const [quiet, busy] = [spreadOf(alone.times[name]), spreadOf(beside.times[name])];
    for (const rank of ["p50", "p95", "p99"]) {
      const change = Math.round((busy[rank] / quiet[rank] - 1) * 100);
      t.comment(
        `${name} ${rank}: ${quiet[rank].toFixed(2)} ms alone, ${busy[rank].toFixed(2)} ms beside writers (${change < 0 ? "" : "+"}${change}%)`,
      );
    }
  }
});
