import { links } from "../pages/links.ts";
import { searchable } from "../pages/search.ts";
import type { Projection } from "../projection.ts";
import { LinkTable } from "./link-table.ts";
import { SearchTable } from "./search-table.ts";
import type { OpenTable } from "./table.ts";

/** The built-in projections whose rows need more than a key to be found by. */
export const SPECIAL_TABLES = new Map<Projection, OpenTable<unknown>>([
  [searchable, (database, view) => new SearchTable(database, view)],
  [links, (database, view) => new LinkTable(database, view)],
]);
