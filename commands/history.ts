import * as z from "zod";
import { MAIN_RUN, type NewEvent } from "../journal/event.ts";
import { refuse } from "../system/errors.ts";
import { defineCommand, inAnyRun } from "./command.ts";

export type PastEvent = NewEvent & { readonly at: string };

/** Stores a fact that another system recorded. It has happened, so no transition rule or run bound judges it. */
export const recordHistory = defineCommand({
  name: "history.record",
  input: z.strictObject({
    ...inAnyRun,
    /** Its place in its run, and the other system's name for its content. */
    seq: z.int().min(1),
    digest: z.string(),
    event: z.custom<PastEvent>(),
  }),
  identity: ({ seq, digest }) => ({ seq, digest }),
  decide({ run, seq, event }, context) {
    if (run === MAIN_RUN || (context.run?.seq ?? 0) !== seq - 1) {
      refuse(
        "invalid-transition",
        `run "${run}" has events of its own in this store, and an import is never mixed with them; ` +
          "import into another store with --store",
        { run },
      );
    }
    return { events: [event], exempt: "run-bounds" };
  },
});
