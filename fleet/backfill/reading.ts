import { createHash } from "node:crypto";
import fs from "node:fs";
import { normaliseText } from "../../projections/pages/text.ts";
import { refuse } from "../../system/errors.ts";
import { decodeText } from "../../system/text.ts";
import { sha256 } from "./chunking.ts";
import { type Conversation, readConversation } from "./sessions.ts";

export interface Content extends Conversation {
  /** Of the file's bytes. */
  readonly sha256: string;
}

/** For a text file, and for one line of a session. */
const MAX_TEXT_BYTES = 64 * 2 ** 20;

export const isSessionFile = (path: string): boolean => /\.jsonl$/i.test(path);

async function readSession(path: string): Promise<Content> {
  const hash = createHash("sha256");
  async function* hashed(): AsyncGenerator<Buffer> {
    for await (const bytes of fs.createReadStream(path) as AsyncIterable<Buffer>) {
      hash.update(bytes);
      yield bytes;
    }
  }
  const conversation = await readConversation(hashed(), MAX_TEXT_BYTES);
  return { ...conversation, text: normaliseText(conversation.text), sha256: hash.digest("hex") };
}

export async function readTranscript(path: string): Promise<Content> {
  if (isSessionFile(path)) return readSession(path);
  if (fs.statSync(path).size > MAX_TEXT_BYTES) refuse("too-large", `larger than ${MAX_TEXT_BYTES} bytes; split it up`);
  const bytes = fs.readFileSync(path);
  if (bytes.includes(0)) refuse("invalid-input", "not UTF-8 text; save it as UTF-8");
  return { text: normaliseText(decodeText(bytes)), sha256: sha256(bytes) };
}
