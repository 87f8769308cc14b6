import type { Projection } from "../projection.ts";
import type { OpenTable } from "./table.ts";

/** The built-in projections whose rows need more than a key to be found by. */
export const SPECIAL_TABLES = new Map<Projection, OpenTable<never>>();
