import * as z from "zod";
import { eventListing, listSomeEvents } from "../../../store/event-listing.ts";
import { diagnosis, event, listOf, status } from "../../results.ts";
import { defineRoute, type Route } from "../route.ts";

export const STORE_ROUTES: Route[] = [
  defineRoute({
    name: "store.status",
    method: "GET",
    path: "/status",
    summary: "Count the store's events, bytes, runs and open dispatches",
    input: z.strictObject({}),
    output: status,
    async call(store) {
      const { unfinished, ...counts } = await store.status();
      return { ...counts, openDispatches: unfinished.reduce((sum, run) => sum + run.openDispatches, 0) };
    },
  }),
  defineRoute({
    name: "store.doctor",
    method: "GET",
    path: "/doctor",
    summary: "Check the store. The answer is 200 whatever is found",
    input: z.strictObject({ deep: z.boolean().optional().describe("Also compare the views with a replay") }),
    output: diagnosis,
    call: (store, options) => store.doctor(options),
  }),
  defineRoute({
    name: "event.list",
    method: "GET",
    path: "/events",
    summary: "List events. An answer may be short, or empty, before the end: go on until next is null",
    input: eventListing,
    output: listOf(event, z.int()),
    call: (store, query) => listSomeEvents(store.engine, query),
  }),
];
