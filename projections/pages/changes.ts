import { PageDeleted, PagePurged, PagePut } from "../../journal/events/pages.ts";
import { defineProjection } from "../projection.ts";

const POSITION_DIGITS = 16;

export const changeKey = (position: number): string => String(position).padStart(POSITION_DIGITS, "0");

/** The slug of each page event, in the log's order. Only a folder that follows a shared log keeps it. */
export const pageChanges = defineProjection({
  name: "runlog.page-changes",
  version: 1,
  on: [PagePut, PageDeleted, PagePurged],
  key: ({ position }) => changeKey(position),
  initial: () => ({ slug: "" }),
  evolve: (_, { data }) => ({ slug: data.slug }),
});
