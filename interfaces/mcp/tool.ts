import type * as z from "zod";
import type { Listing } from "../../store/listings.ts";
import type { Store } from "../../store/store.ts";
import { firstOf } from "./bounds.ts";

export interface Tool<Input extends z.ZodType = z.ZodType> {
  readonly name: string;
  /** For a model: what it does, when to use it, and what to do next. */
  readonly description: string;
  readonly input: Input;
  readonly output: z.ZodType;
  readonly writes?: true;
  call(store: Store, input: z.output<Input>): Promise<object>;
}

export const defineTool = <Input extends z.ZodType>(tool: Tool<Input>): Tool => tool;

/** A listing that ends early if it must, with its cursor moved to match. */
export function boundedListing<Row extends object>(
  listing: Listing<Row>,
  cursorOf: (row: Row) => string,
): Listing<Row> {
  const items = firstOf(listing.items);
  return { ...listing, items, next: items.length < listing.items.length ? cursorOf(items.at(-1)!) : listing.next };
}
