import { join } from "node:path";
import { collect, ROOT } from "../support.ts";

export const frozenDir = (format) => join(ROOT, "test/heavy/fixtures", `format-${format}`);

/** What a store's users see of it. A later runlog may show more fields, but none of these may change. */
export async function contentsOf(store) {
  const events = await collect(store.events());
  const runs = await Promise.all((await store.runs.list()).map(({ id }) => store.runs.get(id).show()));
  const pages = await Promise.all((await store.pages.list()).map(({ slug }) => store.pages.get(slug)));
  const contents = {
    events: events.map(({ position, run, seq, type, bytes }) => [position, run, seq, type, bytes].join(" ")),
    runs: runs.map(({ id, status, events, bytes, meta, part, pauses, approvals, dispatches }) => ({
      ...{ id, status, events, bytes, meta, part: part.number },
      pauses: pauses.map(({ id }) => id),
      approvals: approvals.map(({ id, status, question }) => ({ id, status, question })),
      dispatches: dispatches.map(({ id, attempt, status, result }) => ({ id, attempt, status, result })),
    })),
    pages: pages.map(({ slug, revision, frontmatter, text }) => ({ slug, revision, frontmatter, text })),
    found: (await store.pages.search("first")).map(({ slug }) => slug).sort(),
    maxEvents: await store.config.get("journal.max_events"),
  };
  return JSON.parse(JSON.stringify(contents));
}
