import { closeSync, fdatasyncSync, openSync, writeSync } from "node:fs";
import { join } from "node:path";
import * as z from "zod";
import { compare, inScratch, perSecond, runlog, scaled } from "../harness.ts";
import { bareSqlite, lmdb, type Peer } from "../peers.ts";

const Spent = runlog.defineEvent("x.spent", z.object({ model: z.string(), tokens: z.int() }));
const spent = (n: number) => ({ model: `model-${n % 4}`, tokens: n });

const times = (count: number, each: (n: number) => unknown) => Array.from({ length: count }, (_, n) => each(n));

async function inTurn(count: number, each: (n: number) => unknown): Promise<void> {
  for (let n = 0; n < count; n++) await each(n);
}

/** Closing is timed too, so that views written behind are paid for. */
function ours(events: number, work: (start: () => Promise<unknown>) => Promise<unknown>) {
  return () =>
    inScratch(async (dir) => {
      const store = await runlog.openStore({ dir, events: [Spent] });
      await store.main.append("x.opened");
      return perSecond(events, async () => {
        await work(() => store.runs.start({ onFull: "continue" }));
        await store.close();
      });
    });
}

function theirs(openPeer: (dir: string) => Peer, events: number, work: (peer: Peer) => Promise<unknown>) {
  return () =>
    inScratch((dir) => {
      const peer = openPeer(dir);
      return perSecond(events, async () => {
        await work(peer);
        await peer.close();
      });
    });
}

/** The disk's limit: a record-sized write over space that is already in the file, and a sync. */
function syncedWrites(count: number) {
  return () =>
    inScratch(async (dir) => {
      const line = Buffer.alloc(240, "x");
      const fd = openSync(join(dir, "file"), "w");
      for (let size = 0; size < count * line.length; size += 4096) writeSync(fd, Buffer.alloc(4096, " "));
      fdatasyncSync(fd);
      const rate = await perSecond(count, () =>
        times(count, (n) => [writeSync(fd, line, 0, line.length, n * line.length), fdatasyncSync(fd)]),
      );
      closeSync(fd);
      return rate;
    });
}

const SINGLES = scaled(10_000);
const singly = (peer: Peer) =>
  inTurn(SINGLES, (seq) => peer.append([{ run: "run", seq, type: Spent.type, data: spent(seq) }]));

await compare({
  title: "1 writer, awaiting each event",
  unit: "events/s",
  ours: ours(SINGLES, async (start) => {
    const run = await start();
    await inTurn(SINGLES, (n) => run.append(Spent, spent(n)));
  }),
  peers: {
    "bare SQLite": { measure: theirs(bareSqlite, SINGLES, singly), target: 1.15 },
    LMDB: { measure: theirs(lmdb, SINGLES, singly), target: 2.5 },
    "write and sync alone": { measure: syncedWrites(SINGLES) },
  },
});

const WRITERS = 32;
const STEPS = ["dispatch.requested", "dispatch.started", "dispatch.completed"];
const DISPATCHES = scaled(600);
const CONCURRENT = WRITERS * DISPATCHES * STEPS.length;
const concurrently = (peer: Peer) =>
  Promise.all(
    times(WRITERS, (writer) =>
      inTurn(DISPATCHES * STEPS.length, (seq) => {
        const data = { dispatchId: `seat-${Math.floor(seq / STEPS.length)}`, attempt: 1 };
        return peer.append([{ run: `run-${writer}`, seq, type: STEPS[seq % STEPS.length], data }]);
      }),
    ),
  );

await compare({
  title: "32 writers on 32 runs, dispatch events",
  unit: "events/s",
  ours: ours(CONCURRENT, (start) =>
    Promise.all(
      times(WRITERS, async () => {
        const run = await start();
        await inTurn(DISPATCHES, async (n) => {
          const dispatch = await run.dispatch(`seat-${n}`);
          await dispatch.start();
          await dispatch.complete();
        });
      }),
    ),
  ),
  peers: { LMDB: { measure: theirs(lmdb, CONCURRENT, concurrently), target: 2 } },
});

const BATCH = 64;
const BATCHES = scaled(2000);
const inBatches = (peer: Peer) =>
  inTurn(BATCHES, (batch) =>
    peer.append(times(BATCH, (n) => ({ run: "run", seq: batch * BATCH + n, type: Spent.type, data: spent(n) }))),
  );

await compare({
  title: "Batches of 64",
  unit: "events/s",
  ours: ours(BATCH * BATCHES, async (start) => {
    const run = await start();
    await inTurn(BATCHES, () => run.appendAll(times(BATCH, (n) => Spent(spent(n)))));
  }),
  peers: {
    "bare SQLite": { measure: theirs(bareSqlite, BATCH * BATCHES, inBatches), target: 1 },
    LMDB: { measure: theirs(lmdb, BATCH * BATCHES, inBatches) },
  },
});
