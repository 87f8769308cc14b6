import type * as z from "zod";
import type { Command, Envelope } from "../../commands/command.ts";
import { parseInput } from "../../commands/fields.ts";
import type { Store } from "../../store/store.ts";
import type { HeaderFields } from "./replies.ts";

export type Fields = Record<string, unknown>;

/** All that the router and the OpenAPI document know of a route. */
export interface Description {
  readonly name: string;
  readonly method: "GET" | "POST" | "PUT" | "DELETE";
  /** With `{field}` for each part that fills a field of the input. */
  readonly path: string;
  readonly summary: string;
  /** One object, gathered from the path, query, headers and body. */
  readonly input: z.ZodType;
  readonly output: z.ZodType;
  /** Of a success. By default, 200. */
  readonly status?: number;
}

export interface Route<Result = object> extends Description {
  call(store: Store, fields: Fields): Promise<Result>;
  headers?(result: Result): HeaderFields;
}

export function defineRoute<Input extends z.ZodType, Result extends object>(
  route: Omit<Route<Result>, "call"> & { input: Input; call(store: Store, input: z.output<Input>): Promise<Result> },
): Route {
  return { ...route, call: (store, fields) => route.call(store, parseInput(route.input, fields)) };
}

/** A route that is exactly one command. */
export function commandRoute<Schema extends z.ZodType<Envelope>>(
  command: Command<Schema, object>,
  description: Omit<Description, "name" | "method" | "input"> & Partial<Description>,
): Route {
  return {
    ...{ name: command.name, method: "POST", input: command.input, ...description },
    call: (store, fields) => store.engine.execute(command, fields as z.input<Schema>),
  };
}

export const hasBody = ({ method }: Description): boolean => method === "POST" || method === "PUT";

export const PATH_FIELD = /\{(\w+)\}/g;
