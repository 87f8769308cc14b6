import { refuse } from "./errors.ts";

export interface Line {
  /** From 1. */
  readonly number: number;
  readonly bytes: Buffer;
  /** False for a last line with no newline. */
  readonly terminated: boolean;
}

export const NEWLINE = 0x0a;

/** Splits a stream on byte 0x0A alone (`readline` also splits on U+2028), yielding the lines of each chunk together. */
export async function* splitLines(chunks: AsyncIterable<Buffer>, maxLineBytes: number): AsyncGenerator<Line[]> {
  let number = 1;
  let pieces: Buffer[] = [];
  let pending = 0;
  for await (const chunk of chunks) {
    const lines: Line[] = [];
    let start = 0;
    for (let end; (end = chunk.indexOf(NEWLINE, start)) >= 0; start = end + 1) {
      // Left pending, a line that is too long is refused below, once those before it are given.
      if (pending + end - start > maxLineBytes) break;
      const piece = chunk.subarray(start, end);
      lines.push({ number: number++, bytes: pending ? Buffer.concat([...pieces, piece]) : piece, terminated: true });
      pieces = [];
      pending = 0;
    }
    if (lines.length > 0) yield lines;
    pieces.push(chunk.subarray(start));
    pending += chunk.length - start;
    if (pending > maxLineBytes) {
      refuse("too-large", `line ${number} is longer than ${maxLineBytes} bytes; split it up`, {
        place: `line ${number}`,
        line: number,
      });
    }
  }
  if (pending) yield [{ number, bytes: Buffer.concat(pieces), terminated: false }];
}
