import { existsSync } from "node:fs";
import t from "tap";
import { attemptsOf, newStoreDir } from "../../scenes.ts";
import { runlog, tempDir, tempStore } from "../../support.ts";

t.test("the demo really interrupts work, loses none of it, and leaves the user's store alone", async (t) => {
  const own = newStoreDir();
  const { code, json, stderr } = await runlog(own)(["demo", "--json"], {
    env: { TMPDIR: tempDir(), RUNLOG_RUN: "mine" },
  });
  t.equal(code, 0, stderr);
  t.hasStrict(json, { acknowledged: 18, lost: 0, repeated: 0, pages: 11 });
  const store = await tempStore(t, { dir: json.store });
  const attempts = attemptsOf(await store.runs.get("survey").show());
  t.strictSame(
    attempts.filter((attempt) => /^(caching|search)/.test(attempt)),
    ["caching#1 completed", "search#1 interrupted", "search#2 completed"],
  );
  t.notOk(existsSync(own));
});
