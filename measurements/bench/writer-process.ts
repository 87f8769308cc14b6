import { once } from "node:events";
import { emmettSide, runlogSide } from "./writers.ts";

// One of several writing processes. It reports when it is ready and when it is done, and writes when told to.

const [library, place, name, count] = process.argv.slice(2);
const side = place.startsWith("postgres:") ? await emmettSide(place) : await runlogSide(await import(library), place);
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
