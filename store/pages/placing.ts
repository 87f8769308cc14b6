import { resolve } from "node:path";
import { slugFor } from "../../commands/backfill/slugs.ts";
import type { Receipt } from "../../commands/command.ts";
import type { Engine } from "../../commands/engine.ts";
import type { Id } from "../../commands/fields.ts";
import type { PutResult } from "../../commands/pages.ts";
import { keys } from "../../projections/keys.ts";
import { type Standing, standingOf } from "../../projections/pages/folder.ts";
import { type Page, pages, pathOf } from "../../projections/pages/pages.ts";
import { type State, within } from "../../projections/projection.ts";
import { settlePages, warningsOf } from "../../recovery/page-files.ts";
import { refuse } from "../../system/errors.ts";
import { shellWord } from "../../system/text.ts";
import { DispatchHandle } from "../run.ts";

export interface Attribution {
  readonly run?: Id;
  /** A handle, or an id in `run`. By default `RUNLOG_DISPATCH`, in a process that runlog launched for this store. */
  readonly dispatch?: Id | DispatchHandle;
}

export function attributed({ layout }: Engine, { run, dispatch }: Attribution): { run?: Id; dispatch?: Id } {
  if (dispatch instanceof DispatchHandle) return { run: dispatch.run, dispatch: dispatch.id };
  const { RUNLOG_STORE, RUNLOG_RUN, RUNLOG_DISPATCH } = process.env;
  if (RUNLOG_STORE && resolve(RUNLOG_STORE) !== layout.dir) return { run, dispatch };
  return { run: run ?? (RUNLOG_RUN || undefined), dispatch: dispatch ?? (RUNLOG_DISPATCH || undefined) };
}

export interface Placement {
  readonly page: Page | undefined;
  readonly path: string;
  readonly standing: Standing;
}

export function placementOf({ pageFolder }: Engine, state: State, slug: string): Placement {
  const page = state.get(pages, slug);
  const path = page ? pathOf(page) : pageFolder.pathFor(slug);
  return { page, path, standing: standingOf(state, page, pageFolder.read(path)) };
}

export function refuseForeignFile({ pageFolder: { root } }: Engine, slug: string, path: string): never {
  refuse(
    "page-file-conflict",
    `${root}/${path} is not runlog's file, so page "${slug}" cannot go there; use another slug, or adopt it with \`runlog page import ${shellWord(root)}\``,
    { slug, file: `${root}/${path}` },
  );
}

interface Write {
  readonly slug: string;
  readonly run: string;
  readonly dispatch?: string;
  readonly key?: string;
  readonly ifRevision?: number;
}

/** Refuses a write that the page's file forbids. For a new page, it gives the path that the file is to have. */
export async function checkFile(engine: Engine, write: Write): Promise<string | undefined> {
  const { run, key, ifRevision } = write;
  // A retry gets its first answer, whatever has become of the file.
  if (key !== undefined && (await engine.read((state) => state.get(keys, within(run, key))))) return undefined;
  const slug = write.dispatch === undefined ? write.slug : await engine.read((state) => slugFor(state, write));
  const look = (): Promise<Placement> => engine.read((state) => placementOf(engine, state, slug));
  const isInTheWay = ({ standing }: Placement): boolean =>
    standing === "foreign" || (standing === "edited" && ifRevision !== undefined);
  let found = await look();
  // The file may be another process's put, made since the state was read: look until the revision holds still.
  for (let seen: number | undefined = -1; isInTheWay(found) && found.page?.revision !== seen; found = await look()) {
    seen = found.page?.revision;
  }
  if (!isInTheWay(found)) return found.page ? undefined : found.path;
  if (found.standing === "foreign") refuseForeignFile(engine, slug, found.path);
  const { root } = engine.pageFolder;
  const { revision } = found.page!;
  refuse(
    "revision-conflict",
    `${root}/${found.path} was edited by hand since revision ${revision}; adopt the edit with \`runlog page import ${shellWord(root)}\`, then retry`,
    { slug, revision, expected: ifRevision, edited: true },
  );
}

export interface PageReceipt extends Receipt {
  readonly slug: string;
  readonly revision: number;
  /** The page is committed whatever these say. */
  readonly warnings: string[];
}

export const droppedWarning = (slug: string, dropped: readonly string[]): string =>
  `page "${slug}": only a captured synthesis may have ${dropped.join(", ")}, so that was left out`;

/** Writes the file of a page that was just committed. */
export async function afterCommit(engine: Engine, { dropped, ...receipt }: Receipt & PutResult): Promise<PageReceipt> {
  const settled = await settlePages(engine, [receipt.slug], receipt.replayed ? "leave" : "replace");
  const warnings = [...(dropped ? [droppedWarning(receipt.slug, dropped)] : []), ...warningsOf(settled)];
  for (const warning of warnings) engine.warn(warning);
  return { ...receipt, warnings };
}
