import { appendFileSync, existsSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { spreadOf } from "../../measurements/percentiles.ts";
import { measureVolume } from "../../measurements/volume/volume.ts";
import { writeBrigadeJournal } from "../recovery/brigade-journal.ts";
import { refusal, runlog, tempDir, tempStore } from "../support.ts";

const measure = (options = {}) => measureVolume({ dir: join(tempDir(), "none"), ...options });

const notes = (count) => Array.from({ length: count }, () => ["run.snapshot.checkpointed"]);

t.test("percentiles go by nearest rank", async (t) => {
  t.strictSame(spreadOf([40, 10, 30, 20]), { p50: 20, p95: 40, p99: 40, max: 40 });
  t.strictSame(spreadOf(Array.from({ length: 200 }, (_, n) => 200 - n)), { p50: 100, p95: 190, p99: 198, max: 200 });
  t.strictSame(spreadOf([7]), { p50: 7, p95: 7, p99: 7, max: 7 });
});

t.test("the three scenarios fit the default bounds", async (t) => {
  const { scenarios, bounds, advice, scanned } = await measure();
  t.strictSame(bounds, { maxEvents: 2048, maxBytes: 8 * 2 ** 20 });
  t.strictSame(
    scenarios.map(({ name, events, hitCeiling }) => [name, events, hitCeiling]),
    [
      ["representative", 8, false],
      ["roster-sized", 83, false],
      ["worst-case", 325, false],
    ],
  );
  t.hasStrict(scenarios[1].byType, { "dispatch.failed": 11, "dispatch.completed": 11, "run.paused": 3 });
  t.equal(scenarios[2].percent.events, 15.9);
  t.hasStrict(advice, { action: "keep", bindsFirst: "journal.max_events" });
  t.equal(scanned, undefined);
});

t.test("a scenario that hits a ceiling says where, and the advised bound holds it", async (t) => {
  const { scenarios, advice } = await measure({ maxEvents: 256 });
  t.hasStrict(scenarios[2], {
    ...{ events: 256, hitCeiling: true, neededEvents: 325 },
    stopped: { at: "dispatch.started (attempt 1 of seat-29)", bound: "journal.max_events" },
  });
  t.hasStrict(advice, { action: "raise", raiseTo: 512 });
  t.equal((await measure({ maxEvents: advice.raiseTo })).advice.action, "keep");
});

t.test("the bound on bytes can bind first", async (t) => {
  for (const maxBytes of [10, 80_000]) {
    const { scenarios, advice } = await measure({ maxBytes });
    t.equal(scenarios[2].stopped.bound, "journal.max_bytes");
    t.equal(advice.bindsFirst, "journal.max_bytes");
    t.notOk((await measure({ maxBytes: advice.raiseTo })).scenarios[1].hitCeiling);
  }
});

t.test("a roster-sized or real run past half of a ceiling should continue in parts", async (t) => {
  t.equal((await measure({ maxEvents: 166 })).advice.action, "raise");
  t.equal((await measure({ maxEvents: 165 })).advice.action, "continue");
  const runs = tempDir();
  writeBrigadeJournal(runs, "long", notes(201));
  t.match((await measure({ maxEvents: 400, scan: [runs] })).advice, { action: "continue", detail: /run "long"/ });
});

t.test("Brigade runs are counted once each, and unreadable ones are omitted", async (t) => {
  const runs = tempDir();
  const files = [2, 9, 4].map((count) => writeBrigadeJournal(runs, `of-${count}`, notes(count)));
  const sizes = files.map((file) => statSync(file).size);
  appendFileSync(files[2], '{"torn');
  const broken = writeBrigadeJournal(runs, "broken", notes(3), (lines) => lines.toSpliced(1, 1));
  const empty = writeBrigadeJournal(runs, "empty", []);

  const { scanned, advice } = await measure({ scan: [runs, join(runs, "of-9")] });

  t.strictSame(
    scanned.runs.map(({ id, events, bytes }) => [id, events, bytes]),
    [
      ["of-2", 2, sizes[0]],
      ["of-4", 4, sizes[2]],
      ["of-9", 9, sizes[1]],
    ],
  );
  t.hasStrict(scanned.aggregate, { runs: 3, events: { p50: 4, p95: 9, max: 9 }, bytes: { p50: sizes[2] } });
  t.strictSame(
    scanned.omitted.map(({ source }) => source),
    [broken, empty],
  );
  t.equal(scanned.runs[1].tornLine, 5);
  t.match(advice.detail, /leaves out 2 journals/);
});

t.test("a store gives its runs, their fullest parts, and its growth by day and type", async (t) => {
  const store = await tempStore(t);
  const run = await store.runs.start({ id: "parted" });
  await run.appendAll([1, 2, 3].map(() => ({ type: "x.note", data: {} })));
  await run.continue();
  await run.append("x.note");
  await store.main.appendAll(Array.from({ length: 1500 }, () => ({ type: "x.tick", data: {} })));

  const { scanned, advice } = await measure({ scan: [join(store.dir, "..")] });

  const { events, bytes } = await run.show();
  t.hasStrict(scanned.runs[0], { id: "parted", events, bytes, fullestPart: { events: 4 } });
  const [{ days, bytes: stored }] = scanned.stores;
  t.equal(stored, (await store.status()).bytes);
  t.equal(
    days.reduce((sum, { byType }) => sum + (byType["x.note"]?.events ?? 0), 0),
    4,
  );
  t.equal(advice.action, "keep", "main opens parts by itself, so its size is no concern");
});

t.test("a damaged store is omitted, not counted up to the damage", async (t) => {
  const store = await tempStore(t);
  for (const text of ["one", "two", "six"]) await store.main.append("x.note", { text });
  await store.close();
  const file = join(store.dir, "journal", readdirSync(join(store.dir, "journal"))[0]);
  writeFileSync(file, readFileSync(file, "utf8").replace("two", "ten"));

  const { scanned } = await measure({ scan: [store.dir] });

  t.strictSame([scanned.runs, scanned.aggregate], [[], null]);
  t.match(scanned.omitted, [{ reason: /damaged at offset/ }]);
});

t.test("a wrong call is refused", async (t) => {
  const calls = [{ maxEvents: 0 }, { scan: [tempDir()] }, { scan: [join(tempDir(), "typo")] }];
  for (const shape of [{ seats: 0 }, { seats: 1e9 }]) calls.push({ scenarios: { "worst-case": shape } });
  for (const options of calls) t.equal((await refusal(measure(options))).code, "invalid-input");
});

t.test("the CLI takes the store's bounds and its flags, and leaves nothing behind", async (t) => {
  const [dir, scratch, output] = [join(tempDir(), ".runlog"), tempDir(), join(tempDir(), "new", "report.json")];
  const cli = runlog(dir);
  const { stdout } = await cli(["measure", "volume"], { env: { TMPDIR: scratch } });
  t.match(stdout, /worst-case +32 +3 +8 +325 +15\.9%/);
  t.notOk(existsSync(dir));
  t.strictSame(readdirSync(scratch), []);

  await cli(["config", "set", "journal.max_events", "100"]);
  const { json } = await cli([
    "measure",
    "volume",
    "--seats",
    "2",
    "--worst-pauses",
    "0",
    "--json",
    "--output",
    output,
  ]);
  t.equal(json.bounds.maxEvents, 100);
  t.strictSame(
    json.scenarios.map(({ seats, pauses }) => [seats, pauses]),
    [
      [1, 0],
      [2, 3],
      [32, 0],
    ],
  );
  t.hasStrict(json.environment, { node: process.version, directorySync: true });
  t.strictSame(JSON.parse(readFileSync(output, "utf8")), json);
});
