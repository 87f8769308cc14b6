import assert from "node:assert/strict";
import t from "tap";
import { codeOf } from "../../system/errors.ts";
import { refusal } from "../support.ts";
import { isChange } from "./_machine.ts";
import {
  anyVersion,
  at,
  eventsOn,
  LAYOUT,
  momentsOf,
  newMachine,
  onlySynced,
  openOn,
  Promises,
  requireSound,
  segmentsOn,
  using,
  workload,
} from "./_workload.ts";

const [healthy, made] = [newMachine(), new Promises()];
await workload(healthy, made);
healthy.open(LAYOUT.lock, "write").sync();
healthy.syncFolder(LAYOUT.dir);
const [FIRST, LAST] = [segmentsOn(healthy)[0], segmentsOn(healthy).at(-1)];

const spoil = (name) => (bytes) => Buffer.from(bytes.toString().replace(`"${name}"`, `"${name.toUpperCase()}"`));

/** Each kind of damage, how to recover from it, the commands that it costs and the files that it leaves. */
const INCIDENTS = {
  "a torn tail": {
    cause: (machine) => machine.damage(LAST, (bytes) => Buffer.concat([bytes, Buffer.from('{"position":99,"id')])),
    ...{ options: {}, lost: [], quarantined: 1 },
  },
  "damage in the first file and in the last command": {
    cause: (machine) => [machine.damage(FIRST, spoil("group-b")), machine.damage(LAST, spoil("after-trim"))],
    ...{ options: { salvage: true }, lost: ["group-b", "after-trim"], quarantined: 2 },
  },
  "junk between the records of the last file": {
    cause: (machine) => machine.damage(LAST, (bytes) => Buffer.concat([Buffer.from("junk\n"), bytes])),
    ...{ options: { salvage: true }, lost: [], quarantined: 1 },
  },
};

function given({ cause, lost }) {
  const [machine, promises] = [healthy.afterKill(), made.copy()];
  cause(machine);
  for (const name of lost) promises.kept.delete(name);
  return { machine, promises };
}

const recover = (machine, options) => using(machine, (store) => store.recover(options));

async function stateOf(machine) {
  const events = (await eventsOn(machine)).filter(({ type }) => type !== "recovery.completed");
  return {
    events: events.map(({ position, type, data }) => ({ position, type, data })),
    quarantine: machine.list(LAYOUT.quarantine).sort(),
    drafts: machine.list(LAYOUT.journal).filter((name) => !name.endsWith(".jsonl")),
  };
}

for (const [title, incident] of Object.entries(INCIDENTS)) {
  const { machine, promises } = given(incident);
  const moments = await momentsOf(machine, promises, () => recover(machine, incident.options));
  const expected = await stateOf(machine);

  async function requireSameEnd(stopped) {
    await recover(stopped, incident.options);
    assert.deepEqual(await stateOf(stopped), expected);
    await requireSound(stopped, promises);
  }

  /** A power loss in mid-repair can add damage of its own, which is kept too. */
  async function requireSameEvents(rebooted) {
    await recover(rebooted, incident.options);
    const { events, quarantine } = await stateOf(rebooted);
    assert.deepEqual(events, expected.events);
    for (const name of expected.quarantine) assert.ok(quarantine.includes(name), `${name} was not kept`);
    await requireSound(rebooted, promises);
  }

  t.test(`${title}: recover, killed or cut off at any step, reaches the same state when run again`, async (t) => {
    t.equal(expected.quarantine.length, incident.quarantined);
    for (const { label, machine } of moments) {
      await at(`killed ${label}`, () => requireSameEnd(machine.afterKill()));
      for (const choose of [onlySynced, anyVersion]) {
        await at(`power lost ${label}`, () => requireSameEvents(machine.afterPowerLoss(choose)));
      }
    }
  });

  t.test(`${title}: so does one that meets an error at any step`, async (t) => {
    for (let target = 0; target < moments.length - 1; target++) {
      const { machine } = given(incident);
      let steps = 0;
      machine.onStep = (step) => (isChange(step) && steps++ === target ? "EIO" : undefined);
      await recover(machine, incident.options).catch((error) => assert.match(error.message, /simulated/));
      await at(`EIO at step ${target}`, () => requireSameEnd(machine));
    }
    t.ok(moments.length > 10);
  });

  t.test(`${title}: a write that follows a killed recovery outlasts a power loss`, async (t) => {
    let written = 0;
    for (const moment of moments) {
      const [machine, promises] = [moment.machine.afterKill(), moment.promises.copy()];
      const error = await using(machine, (store) => promises.send(store, "next")).catch((error) => error);
      if (codeOf(error) === "corrupt") continue;
      assert.ifError(error);
      written++;
      await at(moment.label, () => requireSound(machine.afterPowerLoss(onlySynced), promises));
    }
    t.ok(written > 0);
  });
}

t.test("a salvage never marks as synced what a killed writer left unsynced", async (t) => {
  const [machine, promises] = [healthy.afterKill(), made.copy()];
  machine.damage(FIRST, spoil("group-b"));
  const salvager = await openOn(machine);
  const { log } = salvager.engine;
  const head = await log.head();
  const writer = healthy.afterKill();
  await using(writer, (store) => promises.send(store, "unsynced"));
  const { position } = (await eventsOn(writer)).at(-1);

  await log.rewriting(async (moveMark) => {
    machine.open(LAST, "write").write(writer.contentOf(LAST), 0);
    moveMark(await using(writer, (store) => store.engine.log.head()));
  });
  await salvager.close();

  t.equal(position, head.position + 1);
  const rebooted = machine.afterPowerLoss(onlySynced);
  t.equal((await using(rebooted, (store) => store.engine.log.head())).position, position);
});

t.test("deleting the lock file lets no writer in beside a rewrite", async (t) => {
  const machine = healthy.afterKill();
  const writer = await openOn(machine, { lockWaitMs: 20 });
  t.teardown(() => writer.close());
  await using(machine, (store) =>
    store.engine.log.rewriting(async () => {
      machine.remove(LAYOUT.lock);
      t.equal((await refusal(writer.main.append("x.note"))).code, "store-busy");
    }),
  );
  await t.resolves(writer.main.append("x.note"));
});

t.test("a file that was copied with its padding, before the next one began, is whole", async (t) => {
  const machine = healthy.afterKill();
  machine.damage(FIRST, (bytes) => Buffer.concat([bytes, Buffer.alloc(100, " ")]));
  machine.remove(LAYOUT.lock);
  await t.resolves(requireSound(machine, made));
});
