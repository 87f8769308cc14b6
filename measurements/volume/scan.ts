import { existsSync, realpathSync, statSync } from "node:fs";
import { join, resolve } from "node:path";
import { storeExists } from "../../journal/manifest.ts";
import { findJournals, readJournal } from "../../recovery/brigade/read.ts";
import { systemDisk } from "../../system/disk.ts";
import { messageOf, refuse } from "../../system/errors.ts";
import { layoutOf, STORE_FOLDER } from "../../system/layout.ts";
import { type Spread, spreadOf } from "../percentiles.ts";
import { type ScannedRun, type ScannedStore, scanStore } from "./scan-store.ts";

export interface Scanned {
  readonly runs: readonly ScannedRun[];
  /** Over `runs`; null when there are none. */
  readonly aggregate: { readonly runs: number; readonly events: Spread; readonly bytes: Spread } | null;
  readonly stores: readonly ScannedStore[];
  /** Journals that could not be read, and are in no figure. */
  readonly omitted: readonly { readonly source: string; readonly reason: string }[];
}

export interface Source {
  readonly path: string;
  readonly isStore: boolean;
}

function sourcesIn(dir: string): Source[] {
  if (!existsSync(dir)) refuse("invalid-input", `cannot scan ${dir}: there is no such folder; check the path`);
  const candidates = statSync(dir).isDirectory() ? [dir, join(dir, STORE_FOLDER)] : [];
  const store = candidates.find((path) => storeExists(systemDisk, layoutOf(path)));
  if (store) return [{ path: store, isStore: true }];
  try {
    return findJournals(dir).map((path) => ({ path, isStore: false }));
  } catch (error) {
    refuse("invalid-input", `there is no runlog store in ${dir}, and ${messageOf(error)}`, { place: dir });
  }
}

/** The stores and Brigade journals in these folders, each once. */
export function findSources(dirs: readonly string[]): Source[] {
  const identity = (path: string): string => (existsSync(path) ? realpathSync(path) : resolve(path));
  return [...new Map(dirs.flatMap(sourcesIn).map((source) => [identity(source.path), source])).values()];
}

async function scanBrigadeRun(file: string): Promise<{ store?: undefined; runs: ScannedRun[] }> {
  const { run: id, events, bytes, tornLine } = await readJournal(file);
  if (id === undefined) refuse("corrupt", "it holds no whole event");
  const size = { events: events.length, bytes };
  return { runs: [{ id, ...size, source: file, fullestPart: size, continuesItself: false, tornLine }] };
}

export async function scan(sources: readonly Source[], signal?: AbortSignal): Promise<Scanned> {
  const found: { store?: ScannedStore; runs: ScannedRun[] }[] = [];
  const omitted: Scanned["omitted"][number][] = [];
  for (const { path, isStore } of sources) {
    try {
      found.push(await (isStore ? scanStore(path, signal) : scanBrigadeRun(path)));
    } catch (error) {
      omitted.push({ source: path, reason: messageOf(error) });
    }
    signal?.throwIfAborted();
  }
  const runs = found.flatMap(({ runs }) => runs);
  const spread = (measure: "events" | "bytes"): Spread => spreadOf(runs.map((run) => run[measure]));
  const aggregate = runs.length > 0 ? { runs: runs.length, events: spread("events"), bytes: spread("bytes") } : null;
  return { runs, aggregate, stores: found.flatMap(({ store }) => store ?? []), omitted };
}
