import { builtIn } from "../event.ts";

/** Follows the copied `journal.moved` in the log's new place, and so opens it to writers. */
export const JournalArrived = builtIn("journal.arrived").of<{ from: string }>();
