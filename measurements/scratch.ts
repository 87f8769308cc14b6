import { mkdtempSync, rmSync } from "node:fs";
import { join } from "node:path";
import { openStore } from "../store/open.ts";
import type { Store } from "../store/store.ts";

/** Runs `work` on a new store under `parent`, and removes it afterwards. */
export async function inScratchStore<T>(parent: string, work: (store: Store) => Promise<T>): Promise<T> {
  const dir = mkdtempSync(join(parent, "runlog-measure-"));
  try {
    const store = await openStore({ dir });
    return await work(store).finally(() => store.close());
  } finally {
    rmSync(dir, { recursive: true, force: true });
  }
}
