import t from "tap";
import { systemDisk } from "../../system/disk.ts";
import { bystander, codeOfRefusal, eventsOf, fill, typesOf, upTo } from "../scenes.ts";
import { refusal, tempStore } from "../support.ts";

t.test("key K with body A, a restart, K with A, K with B", async (t) => {
  const before = await tempStore(t);
  const first = await before.main.append("x.bill", { a: 1, b: 2 }, { key: "K" });
  await before.close();

  const store = await tempStore(t, { dir: before.dir });
  t.strictSame(await store.main.append("x.bill", { b: 2, a: 1 }, { key: "K" }), { ...first, replayed: true });
  t.equal(await codeOfRefusal(store.main.append("x.bill", { a: 2 }, { key: "K" })), "idempotency-conflict");
  t.equal(await codeOfRefusal(store.main.phase("other", { key: "K" })), "idempotency-conflict");
  t.match(await eventsOf(store), { length: 1, 0: { key: "K" } });
});

t.test("a key belongs to its run", async (t) => {
  const store = await tempStore(t);
  const run = await store.runs.start();
  await store.main.append("x.note", {}, { key: "K" });
  t.equal((await run.append("x.note", {}, { key: "K" })).replayed, false);
});

t.test("a retry gets the first result, whatever has happened since", async (t) => {
  const store = await tempStore(t);
  const run = await store.runs.start({ key: "start", ownerPid: bystander(t).pid });
  const first = await run.dispatch("d", { key: "K", expectedSeq: 1 });
  await first.fail();
  await run.dispatch("d");
  await run.finish({ status: "failed" });
  await store.rebuild();

  t.strictSame((await run.dispatch("d", { key: "K", expectedSeq: 1 })).receipt, { ...first.receipt, replayed: true });
  t.match(await store.runs.start({ key: "start" }), { id: run.id, receipt: { replayed: true } }, "from any owner");
});

t.test("a keyed command that changes nothing still records its key", async (t) => {
  const store = await tempStore(t);
  await store.main.phase("a");
  t.equal((await store.main.phase("a", { key: "K" })).changed, false);
  await store.main.phase("b");
  t.match(await store.main.phase("a", { key: "K" }), { changed: false, replayed: true });
  t.equal((await store.main.show()).phase, "b");
});

t.test("a refused command leaves its key free", async (t) => {
  const store = await tempStore(t);
  const append = () => store.runs.get("r").append("x.note", {}, { key: "K" });
  t.equal(await codeOfRefusal(append()), "unknown-run");
  await store.runs.start({ id: "r" });
  t.equal((await append()).replayed, false);
});

t.test("of those who send one key or expect one seq at once, one writes", async (t) => {
  const store = await tempStore(t);
  const other = await tempStore(t, { dir: store.dir });
  const race = (options) => [store, store, other, other].map(({ main }) => main.append("x.note", {}, options));

  const keyed = await Promise.all(race({ key: "K" }));
  t.strictSame(
    keyed.map(({ replayed, position }) => [replayed, position]).sort(),
    [false, true, true, true].map((replayed) => [replayed, 1]),
  );

  const losers = (await Promise.allSettled(race({ expectedSeq: 1 }))).flatMap(({ reason }) => reason ?? []);
  t.strictSame(
    losers.map(({ code, details }) => [code, details]),
    Array(3).fill(["seq-conflict", { run: "main", expected: 1, found: 2 }]),
  );
});

t.test("commands that arrive together share one sync, and no reply comes before it", async (t) => {
  const order = [];
  const disk = Object.create(systemDisk);
  disk.open = (path, mode) => {
    const file = systemDisk.open(path, mode);
    const sync = file?.sync.bind(file);
    if (file && path.endsWith(".jsonl")) file.sync = () => void (sync(), order.push("sync"));
    return file;
  };
  const store = await tempStore(t, { disk });
  await store.main.append("x.first");
  order.length = 0;

  await Promise.all([
    refusal(store.runs.get("nope").append("x.note")).then(() => order.push("refused")),
    ...upTo(50).map(() => store.main.append("x.note").then(() => order.push("stored"))),
  ]);
  t.strictSame([order[0], order.slice(1).sort()], ["sync", ["refused", ...Array(50).fill("stored")]]);
});

t.test("closing waits for writes under way, and then refuses", async (t) => {
  const store = await tempStore(t);
  const writes = fill(store.main, 3);
  await store.close();
  t.equal((await writes).length, 3);
  t.equal(await codeOfRefusal(store.main.append("x.late")), "store-closed");
  t.strictSame(await typesOf(await tempStore(t, { dir: store.dir })), Array(3).fill("x.fill"));
});
