import { posix } from "node:path";
import type { PageText } from "../../journal/events/pages.ts";
import { ofCurrentText } from "./current.ts";
import { PAGE_EXTENSION, slugOf } from "./slug.ts";

/** Where a page points. `names` are resolved when asked, since a later page can make one ambiguous. */
export interface Links {
  readonly slugs: string[];
  readonly names: string[];
}

// Every repetition is bounded, so no text makes these slow.
const WIKILINK = /\[\[([^[\]\n]{1,800})\]\]/g;
const INLINE_LINK = /\]\( {0,8}(?:<([^<>\n]{1,800})>|((?:[^\s()]|\([^\s()]{0,100}\)){1,800}))/g;
const LINK_DEFINITION = /^ {0,3}\[[^\]\n^]{1,200}\]: {0,8}<?([^\s<>]{1,800})/gm;
const CODE_FENCE = /^[ >]{0,12}(`{3,}|~{3,})/;
const INLINE_CODE = /`[^`\n]{1,800}`/g;
const HAS_SCHEME_OR_HOST = /^([a-z][a-z\d+.-]*:|\/\/)/i;

function withoutCode(text: string): string {
  if (!text.includes("`") && !text.includes("~~~")) return text;
  let open: string | undefined;
  const prose = text.split("\n").filter((line) => {
    const fence = CODE_FENCE.exec(line)?.[1];
    const wasOpen = open !== undefined;
    if (fence && !wasOpen) open = fence;
    else if (open && fence?.startsWith(open)) open = undefined;
    return !wasOpen && !fence;
  });
  return prose.join("\n").replace(INLINE_CODE, "");
}

function decoded(path: string): string {
  try {
    return decodeURIComponent(path);
  } catch {
    return path;
  }
}

const relativeTo = (slug: string, path: string): string =>
  slugOf(path.startsWith("/") ? posix.normalize(path).slice(1) : posix.join(posix.dirname(slug), path));

export function linksOf({ slug, text, sources = [] }: Pick<PageText, "text" | "sources"> & { slug: string }): Links {
  const prose = withoutCode(text);
  const slugs = new Set(sources.map((source) => source.slug));
  const names = new Set<string>();
  for (const [, target = ""] of prose.matchAll(WIKILINK)) {
    // In a table the bar is written "\|".
    const name = target.split(/\\?\||#/, 1)[0]!.trim();
    if (/^\.{0,2}\//.test(name)) slugs.add(relativeTo(slug, name));
    else if (name) names.add(slugOf(name));
  }
  for (const [, bracketed, bare = ""] of [...prose.matchAll(INLINE_LINK), ...prose.matchAll(LINK_DEFINITION)]) {
    const path = (bracketed ?? bare).split(/[#?]/, 1)[0]!;
    const isPage = PAGE_EXTENSION.test(path) || posix.extname(path) === "";
    if (path && isPage && !HAS_SCHEME_OR_HOST.test(path)) slugs.add(relativeTo(slug, decoded(path)));
  }
  return { slugs: [...slugs], names: [...names] };
}

export const links = ofCurrentText("runlog.links", 1, linksOf);
