import * as z from "zod";
import { listLimit } from "../../../store/listings.ts";
import { backfill } from "../../results.ts";
import { defineRoute } from "../route.ts";

export const BACKFILL_ROUTE = defineRoute({
  name: "backfill.status",
  method: "GET",
  path: "/backfill",
  summary: "Show the latest backfill's progress, and list the parked transcripts",
  input: z.strictObject({ after: z.int().min(0).default(0), limit: listLimit }),
  output: backfill,
  async call(store, { after, limit }) {
    const { latest, parked } = await store.backfillStatus();
    const end = after + limit;
    return { latest, items: parked.slice(after, end), next: end < parked.length ? end : null, total: parked.length };
  },
});
