import { FileLog, type FileLogOptions } from "../journal/files/file-log.ts";
import type { Site } from "../journal/files/segments.ts";
import type { Log } from "../journal/log.ts";
import type { Manifest } from "../journal/manifest.ts";
import { refuse } from "../system/errors.ts";

/** The back end that a store's manifest names. */
export function openLog(site: Site, manifest: Manifest, options: FileLogOptions): Promise<Log> {
  if (manifest.journal !== undefined)
    refuse("unsupported", `${site.layout.manifest} names a log that runlog cannot open`);
  return Promise.resolve(new FileLog(site, options));
}
