import { join } from "node:path";
import { checksum } from "./checksum.ts";
import { type Disk, ensureFolder, replaceFile } from "./disk.ts";
import type { Layout } from "./layout.ts";

/**
 * Durably keeps bytes that are about to be cut or replaced, and returns where. The name follows
 * from the content, so a repair that is killed and run again leaves one file.
 */
export function quarantine(disk: Disk, layout: Layout, label: string, bytes: Uint8Array): string {
  ensureFolder(disk, layout.quarantine);
  const path = join(layout.quarantine, `${label}-${checksum(bytes)}`);
  replaceFile(disk, path, bytes);
  return path;
}
