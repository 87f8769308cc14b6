import type { Store } from "../../store/store.ts";
import type { BackfillResult } from "./backfill.ts";
import type { BackfillOptions } from "./options.ts";

export type { BackfillEvent } from "./progress.ts";
export type { BackfillOptions, BackfillResult };

/** Hands each transcript of a corpus to a subagent and stores the pages that it writes. Nothing is done twice. */
export async function backfill(store: Store, options: BackfillOptions): Promise<BackfillResult> {
  // Loaded on first use, so that a program which never backfills starts sooner.
  return (await import("./backfill.ts")).runBackfill(store, options);
}
