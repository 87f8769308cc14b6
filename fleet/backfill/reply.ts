import { type Markdown, parseMarkdown } from "../../projections/pages/markdown.ts";
import { isBlank, normaliseText } from "../../projections/pages/text.ts";
import { messageOf } from "../../system/errors.ts";
import { hasMarker } from "./prompt.ts";

/** What a subagent printed: a page, or a fault, or neither if it was SKIP. */
export interface Reply {
  readonly page?: Markdown;
  readonly fault?: string;
}

const THINKING = /^\s*<think>[^]*?<\/think>/;
const HEADER_START = /^---[ \t]*\n(?=\n*[\w"'-]+:)/gm;
const OPEN_FENCE = /(?:^|\n)(`{3,}|~{3,})[\w -]*\n+$/;
const SKIP = /^[*_`"']*SKIP[*_`"']*(?:[.!]?$|[.:] | [-–—] )/;
const UNQUOTED_TITLE = /^title: +([^"'\s].*)$/m;

/** Rules in the chatter can look like the start of a header. */
const MAX_STARTS = 10;

/** Models often leave a title with a colon in it unquoted, and asking again would cost a call. */
function parseLeniently(text: string): Markdown {
  try {
    return parseMarkdown(text);
  } catch {
    return parseMarkdown(text.replace(UNQUOTED_TITLE, (_, title: string) => `title: ${JSON.stringify(title.trim())}`));
  }
}

/** The body without the end of a fence that was opened before the page. It may close around the header alone. */
function unfenced(body: string, fence: string | undefined): string {
  if (!fence) return body;
  const lines = body.split("\n");
  const isFence = (line: string): boolean => line.trimEnd() === fence;
  if (isFence(lines[0]!)) return lines.slice(1).join("\n");
  const last = lines.findLastIndex(isFence);
  const isOuter = lines.slice(0, last).filter((line) => line.startsWith(fence)).length % 2 === 0;
  return last >= 0 && isOuter ? `${lines.slice(0, last).join("\n")}\n` : body;
}

function pageAt(text: string, start: number): Reply {
  try {
    const page = parseLeniently(text.slice(start));
    const { title } = page.frontmatter;
    if (typeof title !== "string" || isBlank(title)) return { fault: "the page that it printed has no title" };
    const body = unfenced(page.body, OPEN_FENCE.exec(text.slice(Math.max(0, start - 100), start))?.[1]);
    return isBlank(body) ? { fault: "the page that it printed has no body" } : { page: { ...page, body } };
  } catch (error) {
    return { fault: `in the page that it printed, ${messageOf(error)}` };
  }
}

export function parseReply(output: string): Reply {
  if (hasMarker(output)) return { fault: "it printed its own input" };
  const text = normaliseText(output.toWellFormed()).replace(THINKING, "").trimStart();
  let first: Reply | undefined;
  for (const { index } of [...text.matchAll(HEADER_START)].slice(0, MAX_STARTS)) {
    const reply = pageAt(text, index);
    if (reply.page) return reply;
    first ??= reply;
  }
  const lines = text.split("\n").filter((line) => !/^\W*$|^```\w*$/.test(line));
  const isSkip = [lines[0], lines.at(-1)].some((line) => SKIP.test(line?.trim() ?? ""));
  return first ?? (isSkip ? {} : { fault: "it printed neither a page nor SKIP, and put no page" });
}
