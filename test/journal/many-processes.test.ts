import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { codeOfRefusal, eventsOf, firstFile, newStoreDir, upTo } from "../scenes.ts";
import { startScript, tempStore, until } from "../support.ts";

/** A child that opens the store, says so, and runs `source` at `go`. It does not outlive the test. */
async function readyChild(t, dir, source, ...args) {
  const child = startScript(
    `import { writeSync } from "node:fs";
     const store = await runlog.openStore({ dir: args.shift(), lockWaitMs: 120_000, segmentBytes: 20_000 });
     writeSync(1, "ready\\n");
     await new Promise((go) => process.stdin.once("data", go).on("end", () => process.exit(1)));
     ${source};
     await store.close();
     process.exit();`,
    [dir, ...args],
    { input: null },
  );
  t.teardown(() => child.kill("SIGKILL"));
  await until(() => child.output().includes("ready"));
  const said = () => child.output().split("\n").slice(1, -1);
  return Object.assign(child, { said, go: () => child.stdin.write("go") });
}

const openBeside = (t, dir, setup) => tempStore(t, { dir, lockWaitMs: 120_000, segmentBytes: 20_000, ...setup });

async function assertOneChain(t, store) {
  const events = await eventsOf(store);
  t.strictSame(
    events.map(({ position }) => position),
    upTo(events.length),
    "positions have no gap",
  );
  const seqs = {};
  t.ok(
    events.every(({ run, seq }) => seq === (seqs[run] = (seqs[run] ?? 0) + 1)),
    "nor has any run's seq",
  );
  const { checks } = await store.doctor({ deep: true });
  t.strictSame(
    checks.filter(({ name, status }) => /^(journal|views)/.test(name) && status !== "OK"),
    [],
  );
  return events;
}

const ENDLESS_WRITER = `
  for (let n = 0; ; n++) {
    const id = args[0] + "-" + n;
    const pair = [1, 2].map((half) => ({ type: "x.half", data: { id, half, text: "a".repeat((n % 7) * 500) } }));
    writeSync(1, id + " " + (await store.main.appendAll(pair)).position + "\\n");
  }`;

t.test("8 processes appending at once to a new store leave one gapless chain", async (t) => {
  const dir = newStoreDir();
  const source = `for (let n = 1; n <= 50; n++) await store.main.append("x.note", { writer: args[0], n })`;
  const writers = await Promise.all(upTo(8).map((writer) => readyChild(t, dir, source, writer)));
  for (const writer of writers) writer.go();
  for (const writer of writers) t.match(await writer.done, { code: 0, stderr: /^$/ });

  const events = await assertOneChain(t, await openBeside(t, dir));
  for (const writer of upTo(8)) {
    t.strictSame(
      events.filter(({ data }) => data.writer === writer).map(({ data }) => data.n),
      upTo(50),
    );
  }
});

t.test("writers killed at random moments lose no acknowledged event, and leave no half command", async (t) => {
  const dir = newStoreDir();
  const acknowledged = [];
  const lane = async (name) => {
    for (const round of upTo(4)) {
      const writer = await readyChild(t, dir, ENDLESS_WRITER, `${name}${round}`);
      writer.go();
      await until(() => writer.said().length > 0);
      await new Promise((next) => setTimeout(next, Math.random() * 40));
      writer.kill("SIGKILL");
      t.equal((await writer.done).signal, "SIGKILL");
      acknowledged.push(...writer.said());
    }
  };
  await Promise.all(["a", "b", "c"].map(lane));

  const store = await openBeside(t, dir);
  await store.recover();
  const halves = (await assertOneChain(t, store)).filter(({ type }) => type === "x.half");
  const stored = new Set(halves.map(({ data, position }) => `${data.id} ${position}`));
  t.strictSame(
    acknowledged.filter((receipt) => !stored.has(receipt)),
    [],
  );
  t.ok(halves.length % 2 === 0 && halves.every(({ data }, index) => data.half === (index % 2) + 1));
});

t.test("beside a busy writer: pauses land, and readers and the doctor raise no false alarm", async (t) => {
  const store = await openBeside(t, newStoreDir());
  const run = await store.runs.start({ id: "busy", onFull: "continue" });
  const source = `for (;;) await store.runs.get("busy").append("x.note").then(() => new Promise((next) => setTimeout(next)))`;
  const writer = await readyChild(t, store.dir, source);
  writer.go();

  for (const round of upTo(10)) {
    const { position } = await run.pause();
    await until(async () => (await eventsOf(store, { from: position + 1 })).length > 0);
    await run.resume();
    const reader = await openBeside(t, store.dir, { readOnly: true });
    const { checks } = await reader.doctor({ deep: round % 5 === 0 });
    t.strictSame(
      checks.filter(({ status }) => status !== "OK"),
      [],
    );
    await reader.close();
  }
  writer.kill("SIGKILL");
  await writer.done;
  await store.recover();
  await assertOneChain(t, store);
  t.equal((await run.show()).pauses.filter(({ status }) => status === "closed").length, 10);
});

const HOLD_THE_LOCK = `await store.engine.log.turn(() => new Promise(() => {
  writeSync(1, "holding\\n");
  setInterval(() => {}, 1000);
}))`;

t.test("a suspended writer keeps the lock, even if its file is deleted; a killed one loses it at once", async (t) => {
  const store = await openBeside(t, newStoreDir(), { lockWaitMs: 300 });
  await store.main.append("x.before");
  const holder = await readyChild(t, store.dir, HOLD_THE_LOCK);
  holder.go();
  await until(() => holder.said().length > 0);
  holder.kill("SIGSTOP");

  t.equal(await codeOfRefusal(store.main.append("x.refused")), "store-busy");
  t.equal((await eventsOf(store)).length, 1, "readers take no lock");
  t.match(await store.doctor(), {
    status: "FAIL",
    checks: [{ detail: /could not be checked/, fix: /end the process/ }],
  });
  rmSync(join(store.dir, "lock"));
  t.equal(await codeOfRefusal(store.main.append("x.refused")), "store-busy");

  holder.kill("SIGKILL");
  await holder.done;
  t.equal((await store.main.append("x.after")).position, 2);
  t.equal((await store.doctor()).status, "OK");
});

t.test("A pads ahead, B writes into the padding, A closes: B's event is still there", async (t) => {
  const a = await tempStore(t);
  for (const n of upTo(20)) await a.main.append("x.a", { n });
  t.match(readFileSync(firstFile(a.dir), "utf8").slice(-100), /^ +$/);
  const b = await tempStore(t, { dir: a.dir });
  await b.main.append("x.b");
  await a.close();
  t.match(readFileSync(firstFile(a.dir), "utf8"), /"type":"x.b".*\n$/);
  t.equal((await b.main.append("x.b")).position, 22);
  await assertOneChain(t, b);
});

t.test("a backup taken beside writers is a whole store, and can be restored", async (t) => {
  const store = await openBeside(t, newStoreDir());
  const writers = await Promise.all(["a", "b"].map((name) => readyChild(t, store.dir, ENDLESS_WRITER, name)));
  for (const writer of writers) writer.go();
  await until(() => writers.every((writer) => writer.said().length > 20));
  const acknowledged = Math.max(...writers.map((writer) => Number(writer.said().at(-1).split(" ")[1])));

  const backup = await store.backup(newStoreDir());
  await until(async () => (await store.status()).events > backup.events);
  for (const writer of writers) writer.kill("SIGKILL");
  await Promise.all(writers.map((writer) => writer.done));

  const restored = await tempStore(t, { dir: backup.dir });
  t.ok(backup.events >= acknowledged);
  t.strictSame(await assertOneChain(t, restored), (await eventsOf(store)).slice(0, backup.events));
  t.ok((await restored.main.append("x.after")).position > backup.events);
  t.equal(await codeOfRefusal(store.backup(backup.dir)), "invalid-input", "a backup never overwrites");
});
