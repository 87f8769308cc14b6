import * as z from "zod";
import { id } from "../commands/fields.ts";
import { foldCase } from "../projections/pages/slug.ts";
import { refuse } from "../system/errors.ts";
import { pageFilter, type PageSummary } from "./pages/reading.ts";
import type { RunReport, RunSummary } from "./run-reports.ts";
import { runFilter } from "./runs.ts";
import { sessionFilter, type SessionReport } from "./sessions.ts";
import type { Store } from "./store.ts";

// The store's lists a part at a time, for callers at the far end of a connection.

export interface Listing<Item, Cursor = string> {
  readonly items: Item[];
  /** Pass it as `after` for the next part. Null at the end. */
  readonly next: Cursor | null;
  /** Over all parts, where counting costs nothing more. */
  readonly total?: number;
}

export const listLimit = z.int().min(1).max(1000).default(100).describe("The most to give at once");

const paging = { after: id.optional().describe("The `next` of the previous answer"), limit: listLimit };

/** The cursor is found before filtering, since its row may have changed status since it was given out. */
function partOf<Row extends { id: string }>(
  rows: Row[],
  isWanted: (row: Row) => boolean,
  { after, limit }: { after?: string; limit: number },
): Listing<Row> {
  const first = rows.findIndex((row) => row.id === after) + 1;
  if (after !== undefined && first === 0) {
    refuse("invalid-input", `after: "${after}" is not in this list; start again without it`, { field: "after" });
  }
  const rest = rows.slice(first).filter(isWanted);
  const items = rest.slice(0, limit);
  return { items, next: rest.length > limit ? items.at(-1)!.id : null, total: rows.filter(isWanted).length };
}

export const runListing = runFilter.extend({
  search: z.string().transform(foldCase).optional().describe("Only ids that hold this text, in any case"),
  ...paging,
});

export async function listSomeRuns(store: Store, query: z.output<typeof runListing>): Promise<Listing<RunSummary>> {
  const { status, search } = query;
  const isWanted = (run: RunSummary): boolean =>
    (status === undefined || run.status === status) && (!search || foldCase(run.id).includes(search));
  return partOf(await store.runs.list(), isWanted, query);
}

export const sessionListing = sessionFilter.extend(paging);

export async function listSomeSessions(
  store: Store,
  query: z.output<typeof sessionListing>,
): Promise<Listing<SessionReport>> {
  return partOf(await store.sessions.list(), ({ status }) => (query.status ?? status) === status, query);
}

export const pageListing = pageFilter.extend({ limit: listLimit });

export async function listSomePages(store: Store, query: z.output<typeof pageListing>): Promise<Listing<PageSummary>> {
  const found = await store.pages.list({ ...query, limit: query.limit + 1 });
  const items = found.slice(0, query.limit);
  return { items, next: found.length > items.length ? items.at(-1)!.slug : null };
}

export const runQuery = z.strictObject({
  run: id.describe("The run's id"),
  after: z.int().min(1).optional().describe("The `next` of the previous answer, for earlier attempts"),
  limit: listLimit.describe("The most attempts to give at once"),
});

export interface RunExcerpt extends RunReport {
  /** How many of all its attempts have each status. */
  readonly attempts: Record<string, number>;
  readonly next: number | null;
}

/** A run with its latest attempts, which stay oldest first. */
export async function excerptRun(store: Store, query: z.output<typeof runQuery>): Promise<RunExcerpt> {
  const { run, after = Infinity, limit } = query;
  const report = await store.runs.get(run).show();
  const attempts: Record<string, number> = {};
  for (const { status } of report.dispatches) attempts[status] = (attempts[status] ?? 0) + 1;
  const rest = report.dispatches.filter(({ seq }) => seq < after);
  const dispatches = rest.slice(-limit);
  return { ...report, dispatches, attempts, next: rest.length > limit ? dispatches[0]!.seq : null };
}
