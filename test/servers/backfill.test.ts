import t from "tap";
import { backfill } from "../../fleet/backfill/index.ts";
import { systemProcesses } from "../../system/processes.ts";
import { numbered, titledById, writeFiles } from "../fleet/backfill/support.ts";
import { tempDir, tempStore, until } from "../support.ts";
import { folderOn, OWN_SERVERS, storeAt } from "./back-ends.ts";

/** A machine that can check its own processes, and no other's. */
const machine = (host) => ({
  identify: (pid) => ({ ...systemProcesses.identify(pid), host }),
  liveness: (process) => (process?.host === host ? "alive" : "unknown"),
});

for (const { name, options, server: startServer } of OWN_SERVERS) {
  t.test(`of three machines that start a backfill together on ${name}, one wins`, options, async (t) => {
    const url = storeAt(await startServer());
    const corpus = tempDir();
    writeFiles(corpus, numbered(3));
    const stores = [];
    for (const host of ["a", "b", "c"])
      stores.push(await tempStore(t, { dir: await folderOn(url), processes: machine(host) }));
    await stores[0].config.set("backfill.min_chars", 0);

    const refused = [];
    const agent = async (work) => (await until(() => refused.length === 2)) && titledById(work);
    const results = await Promise.all(
      stores.map((store) => backfill(store, { corpus, agent }).catch((error) => void refused.push(error))),
    );

    t.strictSame(
      refused.map(({ code }) => code),
      ["lock-busy", "lock-busy"],
    );
    t.match(results.filter(Boolean), [{ status: "ok", completed: 3 }]);
    for (const store of stores) t.equal((await store.pages.list()).length, 3);
  });
}
