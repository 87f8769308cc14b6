import * as z from "zod";
import { splitLines } from "../../system/lines.ts";

// The .jsonl transcripts of Claude Code and Codex. Neither format is stable, so what is not recognised is passed over.

export interface Conversation {
  readonly text: string;
  readonly source?: "claude-code" | "codex";
  readonly timestamp?: string;
  /** The first line that is not JSON, other than a torn last one. */
  readonly damagedLine?: number;
}

const blocks = z.array(z.object({ type: z.string(), text: z.unknown().optional() }));

const claudeLine = z.object({
  type: z.enum(["user", "assistant"]),
  isSidechain: z.boolean().optional(),
  isMeta: z.boolean().optional(),
  message: z.object({ content: z.union([z.string(), blocks]) }),
});
const codexUserLine = z.object({
  type: z.literal("event_msg"),
  payload: z.object({ type: z.literal("user_message"), message: z.string() }),
});
const codexAssistantLine = z.object({
  type: z.literal("response_item"),
  payload: z.object({ type: z.literal("message"), role: z.literal("assistant"), content: blocks }),
});
const knownLine = z.discriminatedUnion("type", [claudeLine, codexUserLine, codexAssistantLine]);

interface Turn {
  readonly source: Conversation["source"];
  readonly speaker: "User" | "Assistant";
  readonly text: string;
  readonly isAside?: boolean;
}

const textOf = (content: z.output<typeof blocks>, type: string): string =>
  content.flatMap((block) => (block.type === type && typeof block.text === "string" ? [block.text] : [])).join("\n\n");

function turnOf(line: z.output<typeof knownLine>): Turn {
  if (line.type === "event_msg") return { source: "codex", speaker: "User", text: line.payload.message };
  if (line.type === "response_item") {
    return { source: "codex", speaker: "Assistant", text: textOf(line.payload.content, "output_text") };
  }
  const { content } = line.message;
  return {
    source: "claude-code",
    speaker: line.type === "user" ? "User" : "Assistant",
    text: line.isMeta ? "" : typeof content === "string" ? content : textOf(content, "text"),
    isAside: line.isSidechain,
  };
}

function parseLine(bytes: Buffer): { timestamp?: unknown } | null | undefined {
  try {
    return JSON.parse(bytes.toString().trim() || "null") as object | null;
  } catch {
    return undefined;
  }
}

/** A session reduced to what the user and the assistant said. Only that is held in memory. */
export async function readConversation(bytes: AsyncIterable<Buffer>, maxLineBytes: number): Promise<Conversation> {
  const turns: Turn[] = [];
  let timestamp: string | undefined;
  let damagedLine: number | undefined;
  for await (const lines of splitLines(bytes, maxLineBytes)) {
    for (const line of lines) {
      const value = parseLine(line.bytes);
      if (value === undefined && line.terminated) damagedLine ??= line.number;
      if (typeof value?.timestamp === "string") timestamp ??= value.timestamp;
      const known = knownLine.safeParse(value).data;
      const turn = known && turnOf(known);
      if (turn?.text.trim()) turns.push(turn);
    }
  }
  // A subagent's own file holds nothing but side lines.
  const said = turns.every((turn) => turn.isAside) ? turns : turns.filter((turn) => !turn.isAside);
  const text = said.map((turn) => `## ${turn.speaker}\n\n${turn.text.trim()}\n`).join("\n");
  return { text: text.toWellFormed(), source: said[0]?.source, timestamp, damagedLine };
}
