import assert from "node:assert/strict";
import t from "tap";
import { refusal } from "../support.ts";
import { isChange } from "./_machine.ts";
import {
  anyVersion,
  at,
  eventsOn,
  LAYOUT,
  newMachine,
  onlySynced,
  openOn,
  Promises,
  requireSound,
  using,
  workload,
} from "./_workload.ts";

const isWrite = ({ call }) => call === "write";

/** Runs the workload once for each step that `applies`, failing that step. It returns how many calls were refused. */
async function failEach(applies, fault, choose = onlySynced) {
  let refused = 0;
  for (let target = 0, steps = 1; target < steps; target++) {
    const [machine, promises] = [newMachine(), new Promises()];
    steps = 0;
    machine.chooseOnFailure = choose;
    machine.onStep = (step) => (applies(step) && steps++ === target ? fault : undefined);
    await at(`${fault} at step ${target}`, async () => {
      let refusals = 0;
      await workload(machine, promises, (error) => {
        assert.match(error.message, /simulated/, "only the fault itself may fail a call");
        refusals++;
      });
      assert.ok(refusals <= 3, "one fault fails at most one group");
      refused += refusals;
      await requireSound(machine.afterPowerLoss(choose), promises);
    });
  }
  return refused;
}

t.test("EIO at any change, where a failed sync writes nothing and calls the pages clean", async (t) => {
  t.ok(await failEach(isChange, "EIO"));
});

t.test("ENOSPC at any change, where a failed sync writes some pages", async (t) => {
  t.ok(await failEach(isChange, "ENOSPC", anyVersion));
});

t.test("EIO at any look at the disk", async (t) => {
  t.ok(await failEach((step) => !isChange(step), "EIO"));
});

t.test("a short write fails nobody", async (t) => {
  t.equal(await failEach(isWrite, "short"), 0);
});

t.test("a short write that fills the disk", async (t) => {
  t.ok(await failEach(isWrite, "short, then full"));
});

t.test("after a failed sync, a reader shows the write only once it is durable", async (t) => {
  const [machine, promises] = [newMachine(), new Promises()];
  await using(machine, async (store) => {
    await promises.send(store, "first");
    machine.onStep = ({ call }) => (call === "sync" ? "EIO" : undefined);
    t.equal((await refusal(promises.send(store, "doubtful", 3))).code, "outcome-unknown");
  });
  machine.onStep = () => undefined;

  await using(machine, (store) => promises.read(store));

  t.equal((await eventsOn(machine.afterPowerLoss(onlySynced))).length, 4);
});

t.test("the disk fills at event 7, then frees up", async (t) => {
  const [machine, promises] = [newMachine(), new Promises()];
  const store = await openOn(machine);
  t.teardown(() => store.close());
  for (let event = 1; event <= 6; event++) await promises.send(store, `event-${event}`);

  let writes = 0;
  machine.onStep = (step) => (!isWrite(step) ? undefined : writes++ === 0 ? "short, then full" : "ENOSPC");
  t.match(await refusal(promises.send(store, "event-7")), { code: "outcome-unknown", message: /ENOSPC.*Fix the disk/ });
  t.match(await refusal(promises.send(store, "event-7")), { code: "io-error", message: /ENOSPC.*nothing was written/ });
  t.equal((await eventsOn(machine)).length, 6, "readers go on meanwhile");
  t.strictSame(machine.list(LAYOUT.quarantine), [], "no draft is left to take up room");

  machine.onStep = () => undefined;
  await promises.send(store, "event-7");
  t.equal(promises.kept.get("event-7"), 7);
  await requireSound(machine, promises);
});
