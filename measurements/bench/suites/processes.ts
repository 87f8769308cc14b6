import { compare, inScratch, scaled } from "../harness.ts";
import { inProcesses } from "../processes.ts";

const WRITERS = 8;

const writingTo = (placeIn: (dir: string) => string) => () =>
  inScratch((dir) => inProcesses(Array(WRITERS).fill(placeIn(dir)), scaled(1000)));

await compare({
  title: `${WRITERS} writing processes, awaiting each event`,
  unit: "events/s",
  rounds: 3,
  ours: writingTo((dir) => dir),
  peers: { "bare SQLite": { measure: writingTo((dir) => `sqlite:${dir}`) } },
});
