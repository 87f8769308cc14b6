import type { Engine } from "../commands/engine.ts";
import type { PagePutData } from "../journal/events/pages.ts";
import { recordsAt } from "../journal/log.ts";
import { standingOf } from "../projections/pages/folder.ts";
import { type Page, pages, pathOf } from "../projections/pages/pages.ts";
import { baseName, slugify } from "../projections/pages/slug.ts";
import { eachRow, type State } from "../projections/projection.ts";
import { checksum } from "../system/checksum.ts";
import { messageOf } from "../system/errors.ts";
import { withLock } from "../system/lock.ts";
import { quarantine } from "../system/quarantine.ts";

/** What becomes of a file that was edited by hand. A replaced one is kept in quarantine. */
export type OnEdit = "leave" | "replace";

export interface Settled {
  /** The slugs whose files were written or removed. */
  readonly changed: Set<string>;
  /** By slug: what the user must be told. */
  readonly kept: Map<string, string>;
  readonly failed: Map<string, string>;
}

/** How the quarantined edits of one page begin. */
export const editLabel = (slug: string): string => `page-${slugify(baseName(slug))}-${checksum(slug)}`;

export const withPageLock = <T>(engine: Engine, work: () => Promise<T>): Promise<T> =>
  engine.pageTurns.run(() => withLock(engine.disk, engine.layout.pageLock, work, engine.options.waitMs));

/** Other writers get the lock between batches. */
const BATCH_PAGES = 500;

/**
 * Brings page files to the current revision. It looks that up under a lock, rather than write
 * what the caller put, so the last writer always leaves the last revision.
 */
export async function settlePages(engine: Engine, slugs: readonly string[], onEdit: OnEdit): Promise<Settled> {
  const settled: Settled = { changed: new Set(), kept: new Map(), failed: new Map() };
  const progress = engine.progress("writing page files");
  for (let first = 0; first < slugs.length; first += BATCH_PAGES) {
    const batch = slugs.slice(first, first + BATCH_PAGES);
    try {
      await withPageLock(engine, () => settleBatch(engine, batch, onEdit, settled));
    } catch (error) {
      for (const slug of batch) if (!settled.changed.has(slug)) settled.failed.set(slug, messageOf(error));
    }
    progress?.(first + batch.length, slugs.length);
  }
  return settled;
}

async function settleBatch(engine: Engine, slugs: readonly string[], onEdit: OnEdit, settled: Settled): Promise<void> {
  const { disk, layout, log, pageFolder, views } = engine;
  const attempt = (page: Page, state: State, change: () => void): void => {
    try {
      const bytes = pageFolder.read(pathOf(page));
      const standing = standingOf(state, page, bytes);
      const isUsers = standing === "edited" || standing === "foreign";
      if (standing === "current" || (isUsers && onEdit === "leave")) return;
      if (isUsers) {
        const copy = quarantine(disk, layout, editLabel(page.slug), bytes!);
        settled.kept.set(
          page.slug,
          `${pageFolder.root}/${pathOf(page)} was edited by hand; that text is kept in ${copy}`,
        );
      }
      change();
      settled.changed.add(page.slug);
    } catch (error) {
      settled.failed.set(page.slug, messageOf(error));
    }
  };
  await views.use(async (state) => {
    const known = slugs.flatMap((slug) => state.get(pages, slug) ?? []);
    for (const page of known) if (page.removed) attempt(page, state, () => pageFolder.remove(pathOf(page)));
    const live = new Map(known.filter((page) => !page.removed).map((page) => [page.position, page]));
    for await (const { position, data } of recordsAt(log, live.keys())) {
      const page = live.get(position)!;
      const put = data as unknown as PagePutData;
      if (!put.purged) attempt(page, state, () => pageFolder.write(pathOf(page), put.text));
    }
  });
}

/** What to tell a caller whose events are committed, whatever became of the files. */
export function warningsOf({ kept, failed }: Settled): string[] {
  const failures = [...failed].map(
    ([slug, reason]) =>
      `page "${slug}" is committed, but its file could not be written (${reason}); run \`runlog recover\` once that is mended`,
  );
  return [...kept.values(), ...failures];
}

export async function rebuildPageFiles(engine: Engine): Promise<string[]> {
  const all = await engine.read((state) =>
    Array.from(eachRow(state, pages), ({ slug, position, removed }) => ({ slug, position, removed })),
  );
  // In the log's order each batch is one short read. A file where a deleted page was is the user's own.
  const slugsOf = (isRemoved: boolean): string[] =>
    all
      .filter(({ removed }) => Boolean(removed) === isRemoved)
      .sort((a, b) => a.position - b.position)
      .map(({ slug }) => slug);
  const warnings = [
    ...warningsOf(await settlePages(engine, slugsOf(true), "leave")),
    ...warningsOf(await settlePages(engine, slugsOf(false), "replace")),
  ];
  for (const warning of warnings) engine.warn(warning);
  return warnings;
}
