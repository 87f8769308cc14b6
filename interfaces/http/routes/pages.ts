import * as z from "zod";
import { pagePutInput, slug } from "../../../commands/page-inputs.ts";
import { deletePage } from "../../../commands/page-removal.ts";
import { synthesisInput } from "../../../commands/synthesis-input.ts";
import { listLimit, listSomePages, pageListing } from "../../../store/listings.ts";
import { graphQuery } from "../../../store/pages/graph.ts";
import { pageQuery } from "../../../store/pages/reading.ts";
import { searchQuery } from "../../../store/pages/search.ts";
import { graph, listOf, page, pageReceipt, pageSummary, revision, searchHit } from "../../results.ts";
import { etagOf } from "../fields.ts";
import { defineRoute, type Route } from "../route.ts";

const withEtag = ({ revision }: { revision: number }) => ({ etag: etagOf(revision) });

export const PAGE_ROUTES: Route[] = [
  defineRoute({
    name: "page.list",
    method: "GET",
    path: "/pages",
    summary: "List pages in slug order",
    input: pageListing,
    output: listOf(pageSummary),
    call: listSomePages,
  }),
  defineRoute({
    name: "page.get",
    method: "GET",
    path: "/pages/{slug}",
    summary: "Read a page. Its ETag is its revision",
    input: pageQuery,
    output: page.extend({ text: z.string().describe("The whole page, header and body") }),
    call: (store, { slug, revision }) => store.pages.get(slug, { revision }),
    headers: withEtag,
  }),
  defineRoute({
    name: "page.put",
    method: "PUT",
    path: "/pages/{slug}",
    summary: "Write a revision, as JSON or as a text/markdown body",
    input: pagePutInput,
    output: pageReceipt,
    call: (store, input) => store.pages.put(input),
    headers: withEtag,
  }),
  defineRoute({
    name: "page.delete",
    method: "DELETE",
    path: "/pages/{slug}",
    summary: "Delete a page. Its history stays",
    input: deletePage.input,
    output: pageReceipt,
    call: (store, { slug, ...options }) => store.pages.delete(slug, options),
  }),
  defineRoute({
    name: "page.history",
    method: "GET",
    path: "/history/{slug}",
    summary: "List a page's revisions, newest first",
    input: z.strictObject({ slug, after: z.int().min(1).optional(), limit: listLimit }),
    output: listOf(revision, z.int()),
    async call(store, { slug, after = Infinity, limit }) {
      const all = await store.pages.history(slug);
      const rest = all.filter(({ revision }) => revision < after).reverse();
      return { items: rest.slice(0, limit), next: rest[limit] ? rest[limit - 1]!.revision : null, total: all.length };
    },
  }),
  defineRoute({
    name: "page.graph",
    method: "GET",
    path: "/graph/{slug}",
    summary: "Find the pages linked with a page, breadth first",
    input: graphQuery,
    output: graph.extend({ truncated: z.boolean().describe("True when frontierCap left pages out") }),
    async call(store, { slug, ...options }) {
      let truncated = false;
      return { ...(await store.pages.graph(slug, { ...options, onTruncation: () => (truncated = true) })), truncated };
    },
  }),
  defineRoute({
    name: "page.search",
    method: "GET",
    path: "/search",
    summary: "Find the pages that hold all of the words, best first",
    input: searchQuery,
    output: z.looseObject({ items: z.array(searchHit) }),
    call: async (store, { query, limit }) => ({ items: await store.pages.search(query, { limit }) }),
  }),
  defineRoute({
    name: "synthesis.capture",
    method: "POST",
    path: "/synthesis",
    summary: "Keep an answer that was worked out from several pages",
    input: synthesisInput,
    output: pageReceipt,
    status: 201,
    call: (store, input) => store.pages.captureSynthesis(input, "rest_synthesis"),
    headers: (made) => ({
      ...withEtag(made),
      location: `/pages/${made.slug.split("/").map(encodeURIComponent).join("/")}`,
    }),
  }),
];
