import t from "tap";
import {
  anyVersion,
  at,
  momentsOf,
  newMachine,
  onlySynced,
  Promises,
  requireSound,
  segmentsOn,
  using,
  workload,
  LAYOUT,
} from "./_workload.ts";

function momentsOfWorkload(machine = newMachine()) {
  const promises = new Promises();
  return momentsOf(machine, promises, () => workload(machine, promises));
}

async function losePowerAtEach(moments, choices) {
  for (const { label, machine, promises } of moments) {
    for (const choose of choices) await at(label, () => requireSound(machine.afterPowerLoss(choose), promises));
  }
}

/** The steps of the next process to write. */
function momentsOfRestart({ label, machine, promises: before }, restarted = machine.afterKill()) {
  const promises = before.copy();
  const restart = () => using(restarted, (store) => promises.send(store, "restart", 2));
  return momentsOf(restarted, promises, restart).then((moments) =>
    moments.map((moment) => ({ ...moment, label: `${label}, then ${moment.label}` })),
  );
}

const moments = await momentsOfWorkload();

t.test("the workload rolls over, pads and trims", async (t) => {
  const endsInPadding = ({ machine }) => segmentsOn(machine).some((path) => machine.contentOf(path).at(-1) === 0x20);
  t.ok(segmentsOn(moments.at(-1).machine).length >= 3);
  t.ok(moments.some(endsInPadding));
  t.notOk(endsInPadding(moments.at(-1)));
});

t.test("a power loss at any step keeps every promise", async (t) => {
  await t.resolves(losePowerAtEach(moments, [onlySynced, anyVersion, anyVersion, anyVersion]));
});

t.test("so does a kill at any step, and a power loss after the next write", async (t) => {
  for (const moment of moments) await losePowerAtEach((await momentsOfRestart(moment)).slice(-1), [onlySynced]);
  t.pass(`${moments.length} steps`);
});

t.test("so does a second power loss, at any step of mending a torn tail", async (t) => {
  let mended = 0;
  for (const moment of moments.filter(({ label }) => /sync .*jsonl$/.test(label))) {
    const restart = await momentsOfRestart(moment, moment.machine.afterPowerLoss(anyVersion));
    if (restart.at(-1).machine.list(LAYOUT.quarantine).length === 0) continue;
    await losePowerAtEach(restart, [anyVersion]);
    if (++mended === 6) break;
  }
  t.ok(mended > 0, `${mended} torn tails`);
});

for (const skipped of ["sync", "syncFolder"]) {
  t.test(`with ${skipped} taken out of the journal, this suite fails`, async (t) => {
    const machine = newMachine();
    machine.onStep = ({ call, path }) => (call === skipped && path.startsWith(LAYOUT.journal) ? "skip" : undefined);
    await t.rejects(losePowerAtEach(await momentsOfWorkload(machine), [onlySynced]), /opening was lost/);
  });
}
