import { once } from "node:events";
import { bareSqlite } from "./peers.ts";
import { emmettSide, runlogSide, TOKENS } from "./writers.ts";

// One of several writing processes. It reports when it is ready and when it is done, and writes when told to.

const [library, place, name, count] = process.argv.slice(2);

function sqliteSide(dir: string) {
  const peer = bareSqlite(dir);
  let seq = 0;
  return {
    close: peer.close,
    writer: (run: string) => () =>
      peer.append([{ run, seq: ++seq, type: "x.spent", data: { model: "small", tokens: TOKENS } }]),
  };
}

async function openSide() {
  if (place.startsWith("sqlite:")) return sqliteSide(place.slice("sqlite:".length));
  return place.startsWith("postgres:") ? emmettSide(place) : runlogSide(await import(library), place);
}

const side = await openSide();
const write = await side.writer(name);
const writeAll = async (): Promise<void> => {
  for (let written = 0; written < Number(count); written++) await write(1);
};
// The first pass warms the process up.
await writeAll();
process.send("ready");
await once(process, "message");
await writeAll();
process.send("done");
await side.close();
process.disconnect();
