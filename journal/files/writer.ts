import { ensureFolder, type File, readRange, writeAll } from "../../system/disk.ts";
import { codeOf, messageOf, RunlogError } from "../../system/errors.ts";
import type { LockFile } from "../../system/lock.ts";
import { quarantine } from "../../system/quarantine.ts";
import type { Encoded, Head } from "../record.ts";
import { PADDING } from "./damage.ts";
import { readMark, writeMark } from "./mark.ts";
import { concludeRewrite } from "./rewrite.ts";
import { segmentName, segmentPath, type Site } from "./segments.ts";
import { type End, endAfter, findMarked, inspectTail, lastSegment, stillEndsAt, type Tail } from "./tail.ts";

/** Syncing a write that grows the file also syncs its size, so a writer that keeps going pads ahead. */
const PAD_AFTER_WRITES = 8;
const PAD_BYTES = 256 * 1024;

export interface TornTail {
  readonly file: string;
  readonly offset: number;
  readonly bytes: number;
  /** Where the bytes were kept, once they are cut. */
  readonly quarantined?: string;
}

interface OpenSegment {
  readonly first: number;
  readonly path: string;
  readonly file: File;
  readonly ino: number;
  size: number;
}

/** Makes the bytes past the mark durable. After a failed sync Linux may call them clean, so they are written again. */
export function resync(site: Site, file: File, { end, unsyncedFrom }: Tail): void {
  if (unsyncedFrom < end.offset) {
    writeAll(file, readRange(file, unsyncedFrom, end.offset - unsyncedFrom), unsyncedFrom);
    file.sync();
    site.disk.syncFolder(site.layout.journal);
  }
}

/** Appends to the last segment. Every method needs the store's lock. */
export class Writer {
  private segment: OpenSegment | undefined;
  /** Undefined until the tail has been inspected, and after anything that casts doubt on it. */
  private end: End | undefined;
  private writes = 0;
  private padding: Buffer | undefined;

  constructor(
    private readonly site: Site,
    private readonly lock: LockFile,
    private readonly segmentBytes: number,
    private readonly onCut: (torn: TornTail) => void,
  ) {}

  get hasPadded(): boolean {
    return this.padding !== undefined;
  }

  /**
   * Finds the end of the log and readies it for a write; `finish` must follow. The last segment is locked
   * too, so that deleting the lock file never lets in a second writer. Undefined while another holds it.
   */
  begin(): Head | undefined {
    try {
      for (;;) {
        const segment = this.openLast();
        if (!segment.file.tryLock()) return undefined;
        const found = this.site.disk.stat(segment.path);
        if (found?.ino === segment.ino) {
          segment.size = found.size;
          const end = (this.end = this.catchUp(segment));
          if (end && end.offset < this.segmentBytes) return end;
          if (end) this.rollOver(segment, end);
        }
        this.close();
      }
    } catch (error) {
      this.close();
      if (error instanceof RunlogError) throw error;
      throw new RunlogError(
        "io-error",
        `${this.site.layout.journal} cannot take a write (${messageOf(error)}); nothing was written. Fix the disk, then retry`,
        { cause: codeOf(error) },
        { cause: error },
      );
    }
  }

  finish(): void {
    this.segment?.file.unlock();
  }

  append(records: readonly Encoded[]): Head {
    const segment = this.segment!;
    const { offset } = this.end!;
    let lines = "";
    for (const { line } of records) lines += line;
    const bytes = Buffer.from(lines);
    this.end = undefined;
    try {
      writeAll(segment.file, bytes, offset);
      if (++this.writes > PAD_AFTER_WRITES) this.pad(segment, offset + bytes.length, bytes.length);
      segment.file.sync();
    } catch (error) {
      throw new RunlogError(
        "outcome-unknown",
        `the write to ${segment.path} failed (${messageOf(error)}), so it may or may not be recorded. ` +
          "Fix the disk, then retry with the same key or look with `runlog log`",
        { file: segment.path },
        { cause: error },
      );
    }
    this.end = endAfter(records.at(-1)!.record, segment.first, offset + bytes.length);
    writeMark(this.lock.file, this.end);
    return this.end;
  }

  trimPadding(): void {
    const { segment, end } = this;
    if (!segment || !end || segment.size <= end.offset) return;
    segment.file.truncate(end.offset);
    segment.size = end.offset;
  }

  close(): void {
    this.segment?.file.close();
    this.segment = this.end = undefined;
  }

  private openLast(): OpenSegment {
    if (!this.segment) {
      const { disk } = this.site;
      concludeRewrite(this.site);
      const first = lastSegment(this.site);
      const path = segmentPath(this.site, first);
      const file = disk.open(path, "write") ?? this.createFirst(path);
      const { ino, size } = file.stat();
      this.segment = { first, path, file, ino, size };
    }
    return this.segment;
  }

  private createFirst(path: string): File {
    // This fails where the mark shows that the journal was deleted, not yet to be made.
    inspectTail(this.site, 1, undefined, readMark(this.site));
    ensureFolder(this.site.disk, this.site.layout.journal);
    return this.site.disk.open(path, "create");
  }

  /** Undefined when this is no longer the last segment. */
  private catchUp({ first, file }: OpenSegment): End | undefined {
    const known = this.end;
    if (known && known.offset < this.segmentBytes && stillEndsAt(file, known)) return known;
    if (lastSegment(this.site) !== first) return undefined;
    const mark = readMark(this.site);
    // Between two turns of one process there was no power loss, so no stray bytes lie beyond blank ones.
    const marked = known && mark && findMarked(file, first, mark);
    if (marked && stillEndsAt(file, marked)) return marked;

    const tail = inspectTail(this.site, first, file, mark);
    resync(this.site, file, tail);
    if (tail.torn.length > 0) this.cut(tail);
    // Whoever made the segment may have died before syncing its name.
    if (tail.end.offset === 0) this.site.disk.syncFolder(this.site.layout.journal);
    if (tail.end.link !== mark?.link) writeMark(this.lock.file, tail.end);
    return tail.end;
  }

  private cut({ end, torn }: Tail): void {
    const segment = this.segment!;
    const { disk, layout } = this.site;
    // A crash between these steps must leave the bytes in at least one place.
    const quarantined = quarantine(disk, layout, `torn-${segmentName(end.segment)}-at-${end.offset}`, torn);
    segment.file.truncate(end.offset);
    segment.file.sync();
    segment.size = end.offset;
    this.onCut({ file: segment.path, offset: end.offset, bytes: torn.length, quarantined });
  }

  private rollOver({ file }: OpenSegment, end: End): void {
    file.truncate(end.offset);
    file.sync();
    this.site.disk.open(segmentPath(this.site, end.position + 1), "create").close();
  }

  private pad(segment: OpenSegment, dataEnd: number, writeBytes: number): void {
    // Padding that only a few writes would use costs more than it saves.
    if (dataEnd <= segment.size || writeBytes * PAD_AFTER_WRITES > PAD_BYTES) return;
    try {
      segment.file.write((this.padding ??= Buffer.alloc(PAD_BYTES, PADDING)), dataEnd);
    } catch {
      // A disk with room for the records but not the padding is only slower.
    }
  }
}
