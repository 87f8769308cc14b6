import { isAbsolute, relative, resolve } from "node:path";
import { DEFAULT_MANIFEST, readManifest, storeExists, writeManifest } from "../journal/manifest.ts";
import { systemDisk } from "../system/disk.ts";
import { layoutOf } from "../system/layout.ts";
import { locateStore } from "./open.ts";

export interface InitOptions {
  readonly dir?: string;
  /** The folder for page files, such as an Obsidian vault. */
  readonly pages?: string;
}

export interface Initialised {
  readonly dir: string;
  readonly pages: string;
  readonly created: boolean;
}

/** Makes a store, or changes where an existing one puts its pages. */
export function initStore(options: InitOptions = {}): Promise<Initialised> {
  const layout = layoutOf(locateStore(options.dir));
  const created = !storeExists(systemDisk, layout);
  const before = readManifest(systemDisk, layout) ?? DEFAULT_MANIFEST;
  // A relative path stays relative, so that the project can be moved as a whole.
  const asStored = (path: string): string => (isAbsolute(path) ? path : relative(layout.dir, path) || ".");
  const pages = options.pages === undefined ? before.pages : asStored(options.pages);
  writeManifest(systemDisk, layout, { ...before, pages });
  return Promise.resolve({ dir: layout.dir, pages: resolve(layout.dir, pages ?? "pages"), created });
}
