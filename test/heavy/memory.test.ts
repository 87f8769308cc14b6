import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import t from "tap";
import { fillRuns, LARGE } from "../../measurements/bench/stores.ts";
import { tempDir, tempStore } from "../support.ts";
import { pageText, resultOf, sized } from "./_heavy.ts";

const BASELINE = new URL("fixtures/memory-baseline.json", import.meta.url);
const TOLERANCE = 1.25;
const LIMIT_MIB = 256;

const isLinux = process.platform === "linux";

// On Linux, maxRSS starts from the parent's size.
const PEAK_KIB = isLinux
  ? `Number(/VmHWM:\\s*(\\d+)/.exec((await import("node:fs")).readFileSync("/proc/self/status", "utf8"))[1])`
  : "process.resourceUsage().maxRSS";

/** The peak of a new process that runs `work`, the body of a function of `store`. */
function measure(dir, work) {
  return resultOf(
    `const store = await runlog.openStore({ dir: args[0] });
     const answer = await (async () => { ${work} })();
     await store.close();
     console.log(JSON.stringify({ answer, peakMiB: Math.round(${PEAK_KIB} / 1024) }));`,
    [dir],
  );
}

function gate(t, peakMiB, limitMiB, title) {
  const report = `${title}: peak ${peakMiB} MiB, limit ${limitMiB} MiB`;
  if (isLinux) t.ok(peakMiB <= limitMiB, report);
  else t.comment(report);
}

t.test("200 pages are put, read, searched and rebuilt within the baseline", async (t) => {
  const { answer, peakMiB } = await measure(
    join(tempDir(), ".runlog"),
    `${pageText}
     for (let page = 0; page < 200; page++) await store.pages.put({ slug: "page-" + page, content: pageText(page) });
     for (let page = 0; page < 200; page++) await store.pages.get("page-" + page);
     for (let word = 0; word < 50; word++) await store.pages.search("word" + word);
     await store.rebuild();
     return (await store.pages.search("see", { limit: 1000 })).length;`,
  );
  t.equal(answer, 200);
  if (process.env.RUNLOG_NEW_BASELINE) {
    writeFileSync(BASELINE, `${JSON.stringify({ peakMiB, node: process.version, platform: process.platform })}\n`);
  }
  gate(t, peakMiB, Math.round(JSON.parse(readFileSync(BASELINE, "utf8")).peakMiB * TOLERANCE), "200 pages");
});

const failures = (options) => `return (await store.doctor(${options})).checks.filter((c) => c.status === "FAIL");`;

for (const events of sized({ full: [100_000, 1_000_000], short: [100_000] })) {
  t.test(`${events} events`, async (t) => {
    const store = await tempStore(t);
    await fillRuns(store, events / LARGE.eventsPerRun);
    await store.close();
    for (const [title, work, expected] of [
      ["replay", "return store.replay(0, (count) => count + 1);", events],
      ["doctor", failures(""), []],
      ["doctor --deep", failures("{ deep: true }"), []],
      ["rebuild", "return (await store.rebuild()).events;", events],
    ]) {
      const { answer, peakMiB } = await measure(store.dir, work);
      t.strictSame(answer, expected, `${title} did its job`);
      gate(t, peakMiB, LIMIT_MIB, title);
    }
  });
}
