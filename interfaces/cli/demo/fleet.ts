import { setTimeout as sleep } from "node:timers/promises";
import type { Receipt } from "../../../commands/command.ts";
import type { Store } from "../../../store/store.ts";

export const RUN = "survey";

/** The first three are quick, so the kill finds the others at work. */
export const TOPICS = ["caching", "retries", "billing", "search", "alerts"];
export const QUICK_TOPICS = 3;

const UNTIL_KILLED_MS = 60_000;

/** The demo's orchestrator. It prints each receipt, and on its first life does not finish the slow topics. */
export async function runFleet(store: Store, isFirstLife: boolean): Promise<void> {
  const report = (what: string, { run, position }: Receipt): void =>
    console.log(JSON.stringify({ what, run, position }));
  report(
    "session",
    await store.sessions.set("director", { role: "orchestrator", pid: process.pid, cwd: process.cwd() }),
  );
  const run = await store.runs.start({ id: RUN, resume: true });
  report("run", run.receipt);
  await Promise.all(
    TOPICS.map(async (topic, index) => {
      const dispatch = await run.dispatch(topic, { ifCompleted: "skip" });
      if (!dispatch.receipt.changed) return;
      report("requested", dispatch.receipt);
      report("started", await dispatch.start());
      if (isFirstLife && index >= QUICK_TOPICS) await sleep(UNTIL_KILLED_MS);
      const content = `---\ntitle: Notes on ${topic}\n---\nWhat the survey found about ${topic}. See also [[${TOPICS.at(index - 1)}]].\n`;
      report("page", await store.pages.put({ slug: `survey/${topic}`, content, dispatch }));
      report("completed", await dispatch.complete());
    }),
  );
  report("finished", await run.finish());
  await store.sessions.setStatus("director", "ended");
}
