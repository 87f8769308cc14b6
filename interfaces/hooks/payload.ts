import { isAbsolute } from "node:path";
import { type AgentFact, agentFact } from "../../commands/agent-facts.ts";
import { id, parseInput } from "../../commands/fields.ts";
import { filePath } from "../../commands/sessions.ts";
import { refuse } from "../../system/errors.ts";
import { isPlainObject } from "../../system/json.ts";
import { decodeText } from "../../system/text.ts";

/** Claude Code and Codex give these events the same names and fields. */
export const HOOK_EVENTS = new Map<string, AgentFact["kind"]>([
  ["SessionStart", "session-start"],
  ["SessionEnd", "session-end"],
  ["Stop", "turn-end"],
  ["SubagentStart", "subagent-start"],
  ["SubagentStop", "subagent-stop"],
]);

/** What a payload does not say. */
export type Circumstances = Pick<AgentFact, "at" | "process" | "agent" | "parent">;

function parsePayload(text: string): Record<string, unknown> {
  try {
    const payload: unknown = JSON.parse(text);
    if (isPlainObject(payload)) return payload;
  } catch {
    // The parser's message quotes the payload, which may hold a prompt.
  }
  refuse("invalid-input", "the payload is not a JSON object");
}

/** An agent that is busy starting other hooks may write a payload long before it closes the pipe. */
export function isWholePayload(chunks: Buffer[]): boolean {
  if (!chunks.at(-1)!.toString("latin1").trimEnd().endsWith("}")) return false;
  try {
    return Boolean(parsePayload(decodeText(Buffer.concat(chunks))));
  } catch {
    return false;
  }
}

/** The ids and paths of a payload, and nothing else. Undefined for an event that we do not record. */
export function factOf(text: string, circumstances: Circumstances): AgentFact | undefined {
  const payload = parsePayload(text);
  const kind = HOOK_EVENTS.get(payload.hook_event_name as string);
  if (!kind) return undefined;
  // A detail in a form that we do not know is no reason to lose the fact.
  const pathAt = (name: string): string | undefined => filePath.safeParse(payload[name]).data;
  const cwd = pathAt("cwd");
  return parseInput(agentFact, {
    ...circumstances,
    kind,
    sessionId: parseInput(id, payload.session_id, "session_id"),
    parent: id.safeParse(circumstances.parent).data,
    cwd: cwd && isAbsolute(cwd) ? cwd : undefined,
    transcriptPath: pathAt("transcript_path"),
    ...(kind.startsWith("subagent") && {
      subagent: {
        id: parseInput(id, payload.agent_id, "agent_id"),
        type: id.safeParse(payload.agent_type).data,
        transcriptPath: pathAt("agent_transcript_path"),
      },
    }),
  });
}
