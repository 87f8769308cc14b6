import type { HttpBindings } from "@hono/node-server";
import { MAX_COMMAND_BYTES } from "../../journal/record.ts";
import { RunlogError } from "../../system/errors.ts";

/** JSON may spell one byte as six. */
export const MAX_BODY_BYTES = 6 * MAX_COMMAND_BYTES;

const tooLarge = (): RunlogError =>
  new RunlogError("too-large", `a request's body may hold ${MAX_BODY_BYTES} bytes; split it up`);

/** From Node's own stream, as going through a web Request would cost more than the append does. */
export function readBody({ incoming, outgoing }: HttpBindings): Promise<Buffer> {
  return new Promise((resolve, reject) => {
    if (Number(incoming.headers["content-length"]) > MAX_BODY_BYTES) return reject(tooLarge());
    if (incoming.headers.expect) outgoing.writeContinue();
    const chunks: Buffer[] = [];
    let bytes = 0;
    incoming.on("data", (chunk: Buffer) => {
      if ((bytes += chunk.length) <= MAX_BODY_BYTES) chunks.push(chunk);
      else reject(tooLarge());
    });
    incoming.on("end", () => resolve(chunks.length === 1 ? chunks[0]! : Buffer.concat(chunks)));
    incoming.on("error", reject);
  });
}
