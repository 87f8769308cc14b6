import { type File, readRest } from "../../system/disk.ts";
import { type Head, type LogRecord, ORIGIN, trailerOf } from "../record.ts";
import { corruption, judge, PADDING, withoutPadding } from "./damage.ts";
import { isLoose } from "./mark.ts";
import { readRecords } from "./reader.ts";
import { type Cursor, past, Scanner, seek, startOfSegment } from "./scan.ts";
import { listSegments, segmentPath, type Site } from "./segments.ts";

/** The end of a whole command in a segment. */
export interface End extends Head {
  readonly segment: number;
  readonly offset: number;
  /** The last bytes before it, by which it is known again. */
  readonly trailer: string;
}

export function endAfter(record: LogRecord, segment: number, offset: number): End {
  const { position, link } = past(record, 0);
  return { segment, offset, position, link, trailer: trailerOf(record.sum) };
}

const peeked = Buffer.alloc(64);

/** Whether the data still ends at `end`. It goes by content: other writers fill padding without changing the size. */
export function stillEndsAt(file: File, { offset, trailer }: End): boolean {
  const length = file.read(peeked, offset - trailer.length);
  if (length < trailer.length || (length > trailer.length && peeked[trailer.length] !== PADDING)) return false;
  return peeked.toString("latin1", 0, trailer.length) === trailer;
}

/** How the last segment ends. */
export interface Tail {
  readonly end: End;
  /** Where the bytes begin that may never have reached the disk. */
  readonly unsyncedFrom: number;
  /** What follows the last whole command. */
  readonly torn: Buffer;
}

export const lastSegment = (site: Site): number => listSegments(site).at(-1) ?? 1;

/** Judges the end of the log, changing nothing. Past the mark, that is sound only under the lock. */
export function inspectTail(site: Site, segment: number, file: File | undefined, mark: Head | undefined): Tail {
  const marked = mark?.position ?? 0;
  if (!file && marked > 0) throw corruption(site, segment, 0, segment);
  if (!file) return { end: emptyEnd(site, segment), unsyncedFrom: 0, torn: Buffer.alloc(0) };

  const scanner = new Scanner(file, seek(file, startOfSegment(segment), marked - 1));
  let cursor: Cursor = { ...scanner };
  let end: End | undefined;
  let unsyncedFrom = cursor.offset;
  for (let batch; (batch = scanner.next()).length > 0;) {
    for (const record of batch) {
      const start = cursor.offset;
      cursor = past(record, start);
      if (record.position === mark?.position && cursor.link !== mark.link && !isLoose(mark)) {
        throw corruption(site, segment, start, marked);
      }
      if (record.position <= marked) unsyncedFrom = cursor.offset;
      else if (record.position === record.write) unsyncedFrom = start;
      if (record.end) end = endAfter(record, segment, cursor.offset);
    }
  }
  const corrupt = (): Error => corruption(site, segment, cursor.offset, cursor.position + 1);
  if (!end && marked >= segment) throw corrupt();
  end ??= emptyEnd(site, segment);
  const torn = withoutPadding(readRest(file, end.offset));
  if (judge({ committed: end.position, provenSynced: marked, rest: torn }) === "corrupt") throw corrupt();
  return { end, unsyncedFrom: Math.min(unsyncedFrom, end.offset), torn };
}

/** A segment with no command yet goes on from the one before, which was synced before this one was made. */
function emptyEnd(site: Site, segment: number): End {
  const [[before] = []] = segment > 1 ? readRecords(site, segment - 1, segment - 1) : [];
  const { position, link } = before ? past(before, 0) : ORIGIN;
  return { segment, offset: 0, position, link, trailer: "" };
}

/** The end that the mark names, if the last segment holds it. */
export function findMarked(file: File, segment: number, mark: Head): End | undefined {
  const scanner = new Scanner(file, seek(file, startOfSegment(segment), mark.position - 1));
  let last: LogRecord | undefined;
  for (let batch; (batch = scanner.next(mark.position)).length > 0;) last = batch.at(-1);
  const isThere = last?.position === mark.position && scanner.link === mark.link;
  return last && isThere ? endAfter(last, segment, scanner.offset) : undefined;
}

/** Whether the log holds exactly what the mark says, as far as can be seen without the lock. */
export function endsAtMark(site: Site, mark: Head): boolean {
  const segment = lastSegment(site);
  const file = site.disk.open(segmentPath(site, segment), "read");
  try {
    const end = file && findMarked(file, segment, mark);
    return file !== undefined && end !== undefined && stillEndsAt(file, end);
  } finally {
    file?.close();
  }
}
