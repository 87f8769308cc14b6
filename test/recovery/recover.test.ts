import { appendFileSync, cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { systemProcesses } from "../../system/processes.ts";
import {
  attemptsOf,
  bystander,
  closedStore,
  codeOfRefusal,
  contentsOf,
  eventsOf,
  fill,
  firstFile,
  newStoreDir,
  typesOf,
  zeroLine,
} from "../scenes.ts";
import { refusal, runlog, start, tempStore, until } from "../support.ts";

const kindsOf = ({ actions }) => actions.map(({ kind, run, id }) => [kind, run, id].filter(Boolean).join(" "));
const journalOf = (dir) => contentsOf(join(dir, "journal"));
const linesOf = (dir) => readFileSync(firstFile(dir), "latin1").split("\n");

t.test("recover settles a dead owner's work and nothing else, once", async (t) => {
  const [owner, worker] = [bystander(t), bystander(t)];
  const writer = await tempStore(t);
  const dead = await writer.runs.start({ id: "dead", ownerPid: owner.pid });
  await (await dead.dispatch("done")).complete();
  await dead.dispatch("lost");
  await (await dead.dispatch("working")).start({ pid: worker.pid });
  await dead.pause({ pauseId: "review" });
  await (await writer.runs.start({ id: "live" })).dispatch("d");
  await Promise.all([writer.close(), owner.die()]);
  appendFileSync(firstFile(writer.dir), '{"position":10,"id');
  const cli = runlog(writer.dir);
  const plan = ["torn-tail", "dispatch-interrupted dead lost", "run-interrupted dead"];

  const crashed = journalOf(writer.dir);
  t.match(await cli(["status"]), { stdout: /dead +paused.* is gone/ });
  t.strictSame(kindsOf((await cli(["recover", "--dry-run", "--json"])).json), plan);
  t.strictSame(journalOf(writer.dir), crashed);

  t.match(await cli(["recover"]), { code: 0, stdout: /retry dispatch "lost" in run "dead"\n +runlog run resume dead/ });
  const recovered = journalOf(writer.dir);
  t.match(await cli(["recover"]), { code: 0, stdout: "nothing to recover" });
  t.strictSame(journalOf(writer.dir), recovered);
  t.strictSame(Object.values(contentsOf(join(writer.dir, "quarantine"))), ['{"position":10,"id']);

  const store = await tempStore(t, { dir: writer.dir });
  const run = store.runs.get("dead");
  t.match((await eventsOf(store)).at(-1), {
    run: "main",
    type: "recovery.completed",
    data: { actions: { "torn-tail": 1 } },
  });
  t.strictSame(attemptsOf(await run.show()), ["done#1 completed", "lost#1 interrupted", "working#1 started"]);
  t.strictSame(await typesOf(store, "live"), ["run.started", "dispatch.requested"]);
  t.match(await refusal(run.dispatch("lost")), { details: { status: "interrupted" } });

  await worker.die();
  t.strictSame(kindsOf(await store.recover()), ["dispatch-interrupted dead working"]);
  await run.resume();
  t.equal((await run.show()).status, "paused", "the pause stayed open");
  await run.resume();
  t.equal((await run.dispatch("lost")).attempt, 2);
});

/** A run with an open dispatch, whose owner is this process but for `differences`. */
async function ownedByLookalike(t, dir, id, differences) {
  const identify = (pid) => ({ ...systemProcesses.identify(pid), ...differences });
  const store = await tempStore(t, { dir, processes: { identify, liveness: () => "alive" } });
  await (await store.runs.start({ id })).dispatch("d");
}

t.test(
  "a reused pid and an earlier boot are dead; an owner that cannot be checked is settled only on request",
  async (t) => {
    const store = await tempStore(t);
    await ownedByLookalike(t, store.dir, "reused", { start: 1 });
    await ownedByLookalike(t, store.dir, "rebooted", { boot: "earlier" });
    await ownedByLookalike(t, store.dir, "remote", { host: "another" });
    const worker = bystander(t);
    await (await (await store.runs.start({ id: 7, ownerPid: null })).dispatch("d")).start({ pid: worker.pid });
    await worker.die();
    const interrupted = async () => (await store.runs.list({ status: "interrupted" })).map(({ id }) => id).sort();

    t.equal(await codeOfRefusal(store.recover({ dryrun: true })), "invalid-input");
    t.equal(await codeOfRefusal(store.recover({ assumeDead: true })), "invalid-input");
    t.equal(await codeOfRefusal(store.recover({ run: "nope" })), "unknown-run");
    await store.recover({ run: "reused" });
    t.strictSame(await interrupted(), ["reused"]);
    t.strictSame(kindsOf(await store.recover()), ["dispatch-interrupted rebooted d", "run-interrupted rebooted"]);
    for (const run of ["remote", 7]) t.equal((await store.recover({ run, assumeDead: true })).actions.length, 2);
    t.strictSame(await interrupted(), ["7", "rebooted", "remote", "reused"]);
  },
);

t.test("one run that cannot be settled does not stop the others", async (t) => {
  const store = await tempStore(t);
  for (const id of ["bad", "good"]) await ownedByLookalike(t, store.dir, id, { start: 1 });
  const execute = store.engine.execute.bind(store.engine);
  store.engine.execute = (rule, input) =>
    input.run === "bad" ? Promise.reject(new Error("no")) : execute(rule, input);
  const recovery = await store.recover();
  t.strictSame(kindsOf(recovery), ["dispatch-interrupted good d", "run-interrupted good"]);
  t.strictSame(
    recovery.failures.map(({ run, error }) => `${run}: ${error}`),
    ["bad: no", "bad: no"],
  );
});

t.test("an owner that has exited, but that its parent has not reaped, is dead", async (t) => {
  const parent = start("sh", ["-c", "sleep 120 & echo $!; exec cat"], { input: null });
  t.teardown(() => parent.kill());
  const ownerPid = Number(await until(parent.output));
  const store = await tempStore(t);
  const run = await store.runs.start({ id: "r", ownerPid });
  process.kill(ownerPid, "SIGKILL");
  await until(async () => (await run.show()).owner.liveness === "dead");
  t.strictSame(kindsOf(await store.recover()), ["run-interrupted r"]);
});

t.test("recover catches the views up", async (t) => {
  const dir = await closedStore(t, 5);
  rmSync(join(dir, "views.db"));
  const hurried = async () => (await tempStore(t, { dir, catchUpLimit: 1 })).status();
  t.equal(await codeOfRefusal(hurried()), "views-behind");
  await runlog(dir)(["recover"]);
  t.equal((await hurried()).events, 5);
});

t.test("two recoveries at once record each fact once", async (t) => {
  const store = await tempStore(t);
  await ownedByLookalike(t, store.dir, "r", { start: 1 });
  await Promise.all([store.recover(), (await tempStore(t, { dir: store.dir })).recover()]);
  t.strictSame((await typesOf(store, "r")).slice(2), ["dispatch.interrupted", "run.interrupted"]);
});

t.test("salvage gives up the command that cannot be read, and keeps every other byte", async (t) => {
  const writer = await tempStore(t, { dir: await closedStore(t, 3) });
  await writer.main.appendAll(Array(3).fill({ type: "x.part", data: {} }));
  await fill(writer.main, 3);
  await writer.close();
  const { dir } = writer;
  const intact = linesOf(dir);
  zeroLine(firstFile(dir), 5);
  const damaged = journalOf(dir);

  const store = await tempStore(t, { dir });
  t.match(await store.recover({ salvage: true, dryRun: true }), { lost: [{ from: 4, to: 6 }] });
  t.strictSame(journalOf(dir), damaged);
  t.match(await store.recover({ salvage: true }), {
    lost: [{ from: 4, to: 6 }],
    actions: [{ detail: /4-6.*x\.part/ }],
  });

  t.strictSame(Object.values(contentsOf(join(dir, "quarantine"))), Object.values(damaged));
  t.strictSame(linesOf(dir).slice(0, 9).toSpliced(3, 3), intact.slice(0, 9).toSpliced(3, 3));
  t.strictSame(
    (await eventsOf(store, { types: ["journal.gap"] })).map(({ position }) => position),
    [4, 5, 6],
  );
  t.equal((await store.main.append("x.after")).position, 11);
  t.strictSame((await store.recover({ salvage: true })).actions, []);
  await store.close();
  t.equal((await (await tempStore(t, { dir })).doctor({ deep: true })).status, "OK");
});

t.test("an older backup under newer views is reported as lost events, until salvage accepts it", async (t) => {
  const writer = await tempStore(t, { dir: await closedStore(t, 3) });
  const backup = await writer.backup(newStoreDir());
  await fill(writer.main, 2);
  await writer.close();
  const { dir } = writer;
  for (const name of ["journal", "lock"]) cpSync(join(backup.dir, name), join(dir, name), { recursive: true });

  const store = await tempStore(t, { dir });
  for (const use of [
    () => store.status(),
    () => store.main.append("x.note"),
    () => store.rebuild(),
    () => store.recover(),
  ]) {
    t.match(await refusal(use()), { code: "events-lost", message: "recover --salvage" });
  }
  t.strictSame((await store.recover({ salvage: true })).lost, [{ from: 4, to: 5 }]);
  t.equal((await store.main.append("x.after")).position, 7, "no position is used twice");
});

t.test("a journal folder alone restores a store, and rebuild gives the same reports", async (t) => {
  const writer = await tempStore(t);
  const run = await writer.runs.start({ id: "r", meta: { a: 1 } });
  await (await run.dispatch("d")).fail({ error: "boom" });
  await run.requestApproval("ship");
  await run.pause({ reason: "lunch" });
  await writer.config.set("journal.max_events", 99);
  const show = async (dir, env) => (await runlog(dir)(["run", "show", "r"], { env })).stdout;
  const shown = await show(writer.dir);
  t.match(shown, /5\/99/);

  const restored = newStoreDir();
  cpSync(join((await writer.backup(newStoreDir())).dir, "journal"), join(restored, "journal"), { recursive: true });
  t.equal(await show(restored, { TZ: "Asia/Tokyo" }), shown);
  t.equal((await writer.rebuild()).events, 6);
  t.equal(await show(writer.dir), shown);
  await writer.close();
  rmSync(join(writer.dir, "views.db"));
  t.equal(await show(writer.dir), shown);
});
