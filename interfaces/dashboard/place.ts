import { useEffect, useState } from "preact/hooks";
import { type Query, segment, slugPath, withQuery } from "./api.ts";

/** Where the user is: `#/section/name?query`. */
export interface Place {
  readonly section: string;
  readonly name: string;
  readonly query: Record<string, string | undefined>;
}

export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

function here(): Place {
  const [, section = "", name = "", query] = /^#\/([^/?]*)\/?([^?]*)\??(.*)/.exec(location.hash) ?? [];
  return { section, name: decoded(name), query: Object.fromEntries(new URLSearchParams(query)) };
}

export function usePlace(): Place {
  const [place, setPlace] = useState(here);
  useEffect(() => addEventListener("hashchange", () => setPlace(here())), []);
  return place;
}

/** Changes the query in place, so that Back leaves the view rather than undoing each keystroke. */
export function refine(query: Query): void {
  location.replace(withQuery(location.hash.split("?")[0] || "#/", { ...here().query, ...query }));
}

export const runLink = (id: string): string => `#/runs/${segment(id)}`;

export const pageLink = (slug: string, revision?: number): string =>
  withQuery(`#/pages/${slugPath(slug)}`, { revision });
