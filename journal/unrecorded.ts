import { join } from "node:path";
import { type Disk, ensureFolder, readWhole, replaceFile } from "../system/disk.ts";
import { isPlainObject } from "../system/json.ts";
import type { Layout } from "../system/layout.ts";
import { newId } from "./stamps.ts";

/** What a hook leaves when it cannot write to the journal. It has no fact if the hook could not make out its payload. */
export interface Note {
  readonly reason: string;
  readonly fact?: unknown;
}

const NOTE_NAME = /^[0-9A-Z]{26}\.json$/;

/** Each note is a file of its own, so leaving one needs no lock. Returns its path. */
export function leaveNote(disk: Disk, layout: Layout, note: Note): string {
  const path = join(layout.unrecorded, `${newId()}.json`);
  ensureFolder(disk, layout.unrecorded);
  replaceFile(disk, path, Buffer.from(`${JSON.stringify(note)}\n`));
  return path;
}

function parseNote(bytes: Buffer): Note {
  try {
    const note: unknown = JSON.parse(bytes.toString());
    if (isPlainObject(note) && typeof note.reason === "string") return { reason: note.reason, fact: note.fact };
  } catch {
    // It is reported below, like any other file that is no note.
  }
  return { reason: "its note is damaged" };
}

/** Oldest first. */
export function readNotes(disk: Disk, layout: Layout): (Note & { readonly path: string })[] {
  const names = disk.list(layout.unrecorded).filter((name) => NOTE_NAME.test(name));
  return names.sort().flatMap((name) => {
    const path = join(layout.unrecorded, name);
    const bytes = readWhole(disk, path);
    return bytes ? [{ ...parseNote(bytes), path }] : [];
  });
}
