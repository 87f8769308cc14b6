import { strictEqual } from "node:assert";
import { fork } from "node:child_process";
import { once } from "node:events";
import { LIBRARY, perSecond } from "./harness.ts";

/** The events a second of several processes writing at once, each to its place: a store, or a peer's URL. */
export async function inProcesses(places: string[], count: number): Promise<number> {
  const children = [];
  // One at a time, since Emmett's first use of a database is not meant to be raced.
  for (const [index, place] of places.entries()) {
    const child = fork(new URL("writer-process.ts", import.meta.url), [LIBRARY, place, `run-${index}`, `${count}`]);
    children.push(child.on("exit", (code) => strictEqual(code, 0)));
    await once(child, "message");
  }
  const exits = children.map((child) => once(child, "exit"));
  const rate = await perSecond(places.length * count, () =>
    Promise.all(children.map((child) => child.send("go") && once(child, "message"))),
  );
  await Promise.all(exits);
  return rate;
}
