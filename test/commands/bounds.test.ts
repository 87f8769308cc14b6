import t from "tap";
import { attemptsOf, bystander, codeOfRefusal, eventsOf, fill, typesOf, upTo } from "../scenes.ts";
import { refusal, tempStore } from "../support.ts";

async function bounded(t, setting, bound, options) {
  const store = await tempStore(t);
  await store.config.set(setting, bound);
  return { store, run: await store.runs.start({ id: "r", ...options }) };
}

t.test("by default event 2048 is accepted and event 2049 is refused", async (t) => {
  const store = await tempStore(t);
  const run = await store.runs.start({ id: "r" });
  t.equal((await fill(run, 2047)).at(-1).seq, 2048);
  t.match(await refusal(run.append("x.over")), {
    code: "bound-exceeded",
    message: /config set journal.max_events 4096.*run continue r/,
  });
  t.equal((await store.status()).events, 2048);
  t.equal((await store.main.append("x.note")).position, 2049, "other runs go on");
});

t.test("by default a run holds 8 MiB of records", async (t) => {
  const run = await (await tempStore(t)).runs.start();
  const text = "a".repeat(900_000);
  const outcomes = await Promise.allSettled(upTo(10).map(() => run.append("x.big", { text })));
  t.strictSame(
    outcomes.map(({ reason }) => reason?.details.bound),
    [...Array(9).fill(undefined), 8 * 2 ** 20],
  );
});

t.test("a run that stopped at 512 takes event 513 once another process raises the bound", async (t) => {
  const { store, run } = await bounded(t, "journal.max_events", 512);
  await fill(run, 511);
  t.equal(await codeOfRefusal(run.append("x.next")), "bound-exceeded");
  await (await tempStore(t, { dir: store.dir })).config.set("journal.max_events", 2048);
  t.equal((await run.append("x.next")).seq, 513);
});

t.test("the byte bound is exact", async (t) => {
  const { store, run } = await bounded(t, "journal.max_bytes", 10_000);
  await run.append("x.note");
  const { bytes } = (await eventsOf(store)).at(-1);
  const used = (await run.show()).bytes;
  await store.config.set("journal.max_bytes", used + bytes - 1);
  t.equal(await codeOfRefusal(run.append("x.note")), "bound-exceeded");
  await store.config.set("journal.max_bytes", used + bytes);
  t.equal((await run.append("x.note")).seq, 3);
});

t.test("a batch that does not fit is refused whole", async (t) => {
  const { run } = await bounded(t, "journal.max_events", 3);
  const batch = upTo(3).map((n) => ({ type: "x.note", data: { n } }));
  t.equal(await codeOfRefusal(run.appendAll(batch)), "bound-exceeded");
  t.equal((await run.appendAll(batch.slice(1))).seq, 3);
});

t.test("a full run with three dispatches open can be wound up", async (t) => {
  const owner = bystander(t);
  const store = await tempStore(t);
  await store.config.set("journal.max_events", 4);
  const full = async (id, ownerPid) => {
    const run = await store.runs.start({ id, ownerPid });
    const open = await Promise.all(["a", "b", "c"].map((name) => run.dispatch(name)));
    t.equal(await codeOfRefusal(run.dispatch("d")), "bound-exceeded");
    return { run, open };
  };

  const cancelled = await full("cancelled");
  await cancelled.open[0].complete();
  await cancelled.run.finish({ status: "cancelled" });
  t.strictSame(attemptsOf(await cancelled.run.show()), ["a#1 completed", "b#1 interrupted", "c#1 interrupted"]);

  const recovered = await full("recovered", owner.pid);
  await owner.die();
  t.strictSame((await store.recover()).failures, []);
  t.match(await recovered.run.show(), { status: "interrupted", events: 8 });
});

t.test("a run can be cancelled with more dispatches open than one command can name", async (t) => {
  const run = await (await tempStore(t)).runs.start();
  await Promise.all(upTo(2047).map((n) => run.dispatch(String(n).padEnd(256, "d"))));
  t.equal((await run.finish({ status: "cancelled", expectedSeq: 2048 })).seq, 4096);
  t.strictSame(new Set((await run.show()).dispatches.map(({ status }) => status)), new Set(["interrupted"]));
});

t.test("a new part counts afresh, and dispatches, pauses and keys carry over", async (t) => {
  const { run } = await bounded(t, "journal.max_events", 4);
  const keyed = await run.append("x.note", {}, { key: "k" });
  const open = await run.dispatch("d");
  await run.pause({ pauseId: "p" });
  t.equal((await run.append("x.note", {}, { key: "k" })).replayed, true, "a retry works while the run is full");

  t.equal((await run.continue()).part, 2);
  t.match(await run.show(), { status: "paused", events: 5, part: { number: 2, events: 1 } });
  t.strictSame(await run.append("x.note", {}, { key: "k" }), { ...keyed, replayed: true });
  await open.complete();
  t.equal((await run.resume()).pauseId, "p");
});

t.test("a child finishes and a pause arrives while a new part opens: each fact lands once", async (t) => {
  const { store, run } = await bounded(t, "journal.max_events", 4, { onFull: "continue" });
  const child = await run.dispatch("d");
  await fill(run, 2);
  const elsewhere = (await tempStore(t, { dir: store.dir })).runs.get("r");
  await Promise.all([child.complete(), elsewhere.pause(), run.append("x.note")]);
  const [opening, ...rest] = (await typesOf(store, "r")).slice(4);
  t.strictSame([opening, rest.sort()], ["run.continued", ["dispatch.completed", "run.paused", "x.note"]]);
});

t.test("main opens parts by itself", async (t) => {
  const store = await tempStore(t);
  await store.config.set("journal.max_events", 3);
  await fill(store.main, 6);
  t.match(await store.main.show(), { events: 9, part: { number: 3, events: 3 } });
});

t.test("no bound blocks the setting that raises it", async (t) => {
  const store = await tempStore(t);
  const bounds = ["journal.max_events", "journal.max_bytes", "store.max_bytes"];
  for (const setting of bounds) await store.config.set(setting, 1);
  for (const setting of bounds) {
    t.match(await refusal(store.main.append("x.note")), { code: "bound-exceeded", details: { setting } });
    await store.config.unset(setting);
  }
  t.equal((await store.main.append("x.note")).changed, true);
});

t.test("each setting keeps or refuses 0, and refuses what is no number", async (t) => {
  const store = await tempStore(t);
  const settings = await store.config.list();
  const zeroes = new Set();
  for (const { key, default: standard } of settings) {
    for (const bad of ["", " ", "-1", "12abc", "0x10", -1, NaN, undefined]) {
      t.equal(await codeOfRefusal(store.config.set(key, bad)), "invalid-input", `${key} = ${bad}`);
    }
    const isKept = await store.config.set(key, "0").then(Boolean, () => false);
    t.equal(await store.config.get(key), isKept ? 0 : standard);
    zeroes.add(isKept);
    await store.config.unset(key);
  }
  t.equal(zeroes.size, 2, "0 has a meaning for some settings and none for others");
  t.strictSame(await store.config.list(), settings);
  t.equal(await codeOfRefusal(store.config.set("journal.max_event", 1)), "invalid-input");
});
