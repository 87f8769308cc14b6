import type { EventOf } from "../../journal/event.ts";
import { PageDeleted, PagePurged, PagePut, type PageText } from "../../journal/events/pages.ts";
import { defineProjection, type Projection } from "../projection.ts";

const PAGE_EVENTS = [PagePut, PageDeleted, PagePurged] as const;

/** A projection with one row for each page that exists, made from its current text. */
export function ofCurrentText<Derived extends object>(
  name: string,
  version: number,
  derive: (page: PageText & { slug: string }) => Derived,
): Projection<Derived & { revision: number }> {
  type Row = Derived & { revision: number };
  return defineProjection({
    name,
    version,
    on: PAGE_EVENTS,
    key: ({ data }) => data.slug,
    initial: () => ({ revision: 0 }) as Row,
    evolve(row, { type, data }: EventOf<(typeof PAGE_EVENTS)[number]>) {
      if (type === "page.purged") return row.revision > data.to ? row : null;
      return type === "page.deleted" || data.purged ? null : { ...derive(data), revision: data.revision };
    },
  });
}
