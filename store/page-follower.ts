import { join } from "node:path";
import type { Engine } from "../commands/engine.ts";
import { ServerLog } from "../journal/servers/server-log.ts";
import { newId } from "../journal/stamps.ts";
import { changeKey, pageChanges } from "../projections/pages/changes.ts";
import { settlePages, warningsOf } from "../recovery/page-files.ts";
import { readWhole, replaceFile } from "../system/disk.ts";
import { codeOf, messageOf } from "../system/errors.ts";

const EVERY_MS = 1000;
const BATCH_CHANGES = 10_000;

/** The next call reports these itself. */
const LOG_TROUBLE = ["log-unreachable", "store-busy", "corrupt", "events-lost", "foreign-log"];

/** Writes the files of pages that changed since this folder last looked, and leaves those edited by hand. */
async function settleChanges(engine: Engine): Promise<void> {
  const { disk, layout } = engine;
  const path = join(layout.dir, "pages.position");
  for (let after = changeKey(Number(readWhole(disk, path)?.toString()) || 0); ;) {
    const changes = await engine.read((state) => state.list(pageChanges, { after, limit: BATCH_CHANGES }));
    if (changes.length === 0) return;
    const slugs = new Set(changes.map(([, { slug }]) => slug));
    const settled = await settlePages(engine, [...slugs], "leave");
    if (!(engine.log as ServerLog).isAnswering) return;
    for (const warning of warningsOf(settled)) engine.warn(warning);
    after = changes.at(-1)![0];
    replaceFile(disk, path, Buffer.from(`${after}\n`), `${path}.${newId()}`);
    if (changes.length < BATCH_CHANGES) return;
  }
}

/**
 * Keeps this machine's page files up with what others put, while a store is open on a shared log.
 * The answer takes one last look, and is for the moment before the store closes.
 */
export function followPages(engine: Engine): (() => void) | undefined {
  const { log, options } = engine;
  // A caller that limits its catching up is in a hurry.
  if (!(log instanceof ServerLog) || options.readOnly || options.catchUpLimit !== undefined) return undefined;
  const look = (): Promise<void> =>
    engine
      .toTheEnd(() => settleChanges(engine))
      .catch((error) => {
        if ([...LOG_TROUBLE, "store-closed"].includes(codeOf(error) ?? "")) return;
        engine.warn(`the page files could not follow the log (${messageOf(error)}); run \`runlog recover\``);
      });
  const timer = setTimeout(() => void look().then(() => engine.signal.aborted || timer.refresh()), EVERY_MS).unref();
  return () => {
    clearTimeout(timer);
    if (log.isAnswering) void look();
  };
}
