import { rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import * as z from "zod";
import { defineEvent, defineProjection } from "../../index.ts";
import { codeOfRefusal, eventsOf, upTo } from "../scenes.ts";
import { refusal, runlog, tempStore } from "../support.ts";

const Spent = defineEvent("x.spent", z.object({ model: z.string(), tokens: z.int() }));

const spendOf = (changes) =>
  defineProjection({
    ...{ name: "spend", version: 1, on: [Spent], key: ({ data }) => data.model, initial: () => 0 },
    evolve: (total, { data }) => total + data.tokens,
    ...changes,
  });

async function open(t, dir, changes) {
  const spend = spendOf(changes);
  const store = await tempStore(t, { dir, events: [Spent], projections: [spend] });
  const pay = (tokens, model = "small") => store.main.append(Spent, { model, tokens });
  return { store, pay, view: store.view(spend), dir: store.dir };
}

const payByCli = (dir, tokens) =>
  runlog(dir)(["append"], { input: JSON.stringify({ type: "x.spent", data: { model: "small", tokens } }) });

const findingsOf = async (store) => (await store.doctor({ deep: true })).checks.filter(({ status }) => status !== "OK");

t.test("rows are kept by key, listed in order, and removed by null", async (t) => {
  const { store, pay, view, dir } = await open(t, undefined, { evolve: (sum, { data }) => sum + data.tokens || null });
  await Promise.all([pay(1, "b"), pay(2, "a1"), pay(3, "a2"), pay(4, "b")]);
  await store.close();
  t.equal(await codeOfRefusal(view.get("b")), "store-closed");

  const next = await open(t, dir, { evolve: (sum, { data }) => sum + data.tokens || null });
  await Promise.all([next.pay(-2, "a1"), next.pay(7, "a3")]);
  t.strictSame(Object.fromEntries(await next.view.list()), { a2: 3, a3: 7, b: 5 });
  t.strictSame(await next.view.list({ prefix: "a", after: "a2", limit: 1 }), [["a3", 7]]);
  t.equal(await next.view.get("a1"), undefined);
});

t.test("an append that fails its schema names the field and stores nothing", async (t) => {
  const { store, pay } = await open(t);
  t.match(await refusal(pay("many")), { code: "invalid-input", message: /x\.spent\.data\.tokens/ });
  t.equal(await codeOfRefusal(store.main.append("x.spent", {})), "invalid-input", "by name too");
  t.equal(await codeOfRefusal(store.main.appendAll([Spent({ model: "a", tokens: 1 }), Spent({})])), "invalid-input");
  t.strictSame(await eventsOf(store), []);
  t.throws(() => defineEvent("spent", z.object({})), { code: "invalid-input" });
  t.equal(await codeOfRefusal(store.view(spendOf()).get("a")), "invalid-input", "a projection must be registered");
  t.equal(await codeOfRefusal(tempStore(t, { projections: [spendOf(), spendOf()] })), "invalid-input");
});

t.test("a reopened projection folds only new events, and a new version folds them all", async (t) => {
  const first = await open(t);
  await Promise.all([first.pay(1), first.pay(2)]);
  await first.store.close();
  await payByCli(first.dir, 4);

  for (const [version, expected] of [
    [1, [3]],
    [2, [1, 2, 3]],
  ]) {
    const folded = [];
    const evolve = (total, { data, position }) => (folded.push(position), total + data.tokens);
    const { store, view } = await open(t, first.dir, { version, evolve });
    t.strictSame([await view.get("small"), folded], [7, expected]);
    await store.close();
  }
});

t.test("writes and rebuilds by the CLI never make a projection miss an event", async (t) => {
  const { store, pay, view, dir } = await open(t);
  await pay(1);
  await payByCli(dir, 10);
  await runlog(dir)(["rebuild"]);
  await payByCli(dir, 100);
  t.equal(await view.get("small"), 111, "while it is open");
  await store.close();
  await payByCli(dir, 1000);
  await runlog(dir)(["rebuild"]);
  t.equal(await (await open(t, dir)).view.get("small"), 1111, "or closed");
});

t.test("a projection that throws is reported and stops alone, and misses nothing once mended", async (t) => {
  const evolve = (total, { data }) => total + Number(10n / BigInt(data.tokens));
  const count = spendOf({ name: "count", evolve: (count) => count + 1 });
  const broken = spendOf({ evolve });
  const store = await tempStore(t, { projections: [broken, count] });
  for (const tokens of [1, 0, 2]) await store.main.append(Spent, { model: "small", tokens });

  t.match(await refusal(store.view(broken).get("small")), { code: "projection-failed", details: { position: 2 } });
  t.equal(await store.view(count).get("small"), 3);
  t.match(store.warnings, { length: 1, 0: /"spend" stopped at position 2/ });
  t.match(await findingsOf(store), { length: 1, 0: { status: "FAIL", fix: 'mend projection "spend"' } });
  await store.close();

  const mended = await open(t, store.dir);
  t.strictSame([await mended.view.get("small"), await findingsOf(mended.store)], [3, []]);
});

t.test("a stored event that fails the schema is skipped and reported, until the schema takes it", async (t) => {
  const { store, pay, view, dir } = await open(t);
  await pay(1);
  await payByCli(dir, "20");
  await pay(300);
  t.equal(await view.get("small"), 301);
  t.match(store.warnings, [/skipped the x.spent event at position 2 \(tokens/]);
  t.equal((await eventsOf(store, { types: [Spent] })).length, 2);
  await store.close();
  t.match(await findingsOf((await open(t, dir)).store), [{ status: "WARN", detail: /skipped 1 event/, fix: /widen/ }]);

  const Wider = defineEvent("x.spent", z.object({ model: z.string(), tokens: z.coerce.number() }));
  const widened = await open(t, dir, { version: 2, on: [Wider] });
  t.strictSame([await widened.view.get("small"), await findingsOf(widened.store)], [321, []]);
});

t.test("A holds a tail in memory, B flushes the same events, A flushes: each counts once", async (t) => {
  const a = await open(t);
  await a.pay(1);
  const b = await open(t, a.dir);
  await b.pay(10);
  await b.store.close();
  await a.pay(100);
  await a.store.close();
  const c = await open(t, a.dir);
  t.strictSame([await c.view.get("small"), await findingsOf(c.store)], [111, []]);
});

const MISHAPS = {
  "views.db is deleted": (dir) => rmSync(join(dir, "views.db")),
  "the lock file is deleted": (dir) => rmSync(join(dir, "lock")),
};

for (const [name, mishap] of Object.entries(MISHAPS)) {
  t.test(`no answer is wrong when ${name} under live writers`, async (t) => {
    const a = await open(t);
    const b = await open(t, a.dir);
    for (const round of upTo(3)) {
      await Promise.all([a.pay(1), b.pay(1)]);
      await payByCli(a.dir, 1);
      mishap(a.dir);
      t.strictSame([await a.view.get("small"), await b.view.get("small")], [3 * round, 3 * round]);
    }
    t.strictSame(await findingsOf(a.store), []);
  });
}

t.test("damaged views are made again, with a warning", async (t) => {
  const before = await open(t);
  await before.pay(5);
  await before.store.close();
  const file = join(before.dir, "views.db");
  writeFileSync(file, Buffer.alloc(statSync(file).size, "junk"));
  const { store, view } = await open(t, before.dir);
  t.equal(await view.get("small"), 5);
  t.match(store.warnings, [/damaged/]);
});
