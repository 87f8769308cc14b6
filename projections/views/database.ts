import { rmSync } from "node:fs";
import Sqlite from "better-sqlite3";
import { type Head, ORIGIN } from "../../journal/record.ts";
import { systemDisk } from "../../system/disk.ts";
import { codeOf } from "../../system/errors.ts";
import { withLock } from "../../system/lock.ts";
import type { Projection } from "../projection.ts";

export interface Checkpoint extends Head {
  readonly id: number;
  readonly name: string;
  readonly version: number;
  /** Events that failed their schema, and the last of them. */
  readonly skipped: number;
  readonly lastSkipped: number;
}

export const NO_CHECKPOINT = { ...ORIGIN, id: 0, skipped: 0, lastSkipped: 0 };

const SCHEMA_VERSION = 1;

const SCHEMA = `
  CREATE TABLE checkpoints (
    id INTEGER PRIMARY KEY, name TEXT NOT NULL, version INTEGER NOT NULL,
    position INTEGER NOT NULL, link TEXT NOT NULL, skipped INTEGER NOT NULL, lastSkipped INTEGER NOT NULL,
    UNIQUE (name, version)
  );
  CREATE TABLE rows (view INTEGER, key TEXT, value TEXT NOT NULL, PRIMARY KEY (view, key)) WITHOUT ROWID;
  PRAGMA user_version = ${SCHEMA_VERSION};
`;

class DamagedViews extends Error {
  readonly code = "SQLITE_CORRUPT";
}

/** Whether an error means that the file is no good, as opposed to busy or out of space. */
export const isDamage = (error: unknown): boolean =>
  /^SQLITE_(CORRUPT|NOTADB|IOERR_SHORT_READ)/.test(codeOf(error) ?? "");

export const isBusy = (error: unknown): boolean => codeOf(error)?.startsWith("SQLITE_BUSY") ?? false;

export function parseRow<Row>(text: string): Row {
  try {
    return JSON.parse(text) as Row;
  } catch {
    throw new DamagedViews("a stored row is not JSON");
  }
}

export function removeDatabase(path: string): void {
  for (const file of [path, `${path}-wal`, `${path}-shm`]) rmSync(file, { force: true });
}

/** Opening, deleting and replacing the file take turns, so that none pairs it with another's write-ahead log. */
const inTurn = <T>(path: string, work: () => T): Promise<T> => withLock(systemDisk, `${path}.lock`, work);

/** Deletes the views, or puts others in their place. Processes that have the old ones open notice. */
export function replaceViews(path: string, replacement?: string): Promise<void> {
  return inTurn(path, () => {
    removeDatabase(path);
    if (replacement) systemDisk.rename(replacement, path);
  });
}

/** The SQLite file of rows and checkpoints. */
export class ViewDatabase {
  private readonly statements = new Map<string, Sqlite.Statement>();

  private constructor(
    readonly sqlite: Sqlite.Database,
    /** Undefined when the views live only as long as this object. */
    readonly ino?: number,
  ) {}

  static temporary(): ViewDatabase {
    return new ViewDatabase(new Sqlite("").exec(SCHEMA));
  }

  static open(path: string): Promise<ViewDatabase> {
    return inTurn(path, () => (systemDisk.stat(path)?.size ? ViewDatabase.connect(path) : ViewDatabase.create(path)));
  }

  /** A new file, in place of any other. */
  static create(path: string): ViewDatabase {
    removeDatabase(path);
    // SQLite would make it readable by all; its companions take this file's mode.
    systemDisk.open(path, "create").close();
    return ViewDatabase.connect(path);
  }

  private static connect(path: string): ViewDatabase {
    const sqlite = new Sqlite(path);
    try {
      const version = sqlite.prepare("PRAGMA user_version").pluck().get();
      // NORMAL can lose the last flushes to a power loss, which are folded again, but cannot corrupt the file.
      // Each checkpoint syncs twice, so they are made rarer.
      sqlite.exec("PRAGMA synchronous = NORMAL; PRAGMA wal_autocheckpoint = 8000");
      if (version === 0) sqlite.exec(`PRAGMA journal_mode = WAL; BEGIN; ${SCHEMA} COMMIT`);
      else if (version !== SCHEMA_VERSION) throw new DamagedViews("the views have another layout");
      return new ViewDatabase(sqlite, systemDisk.stat(path)?.ino);
    } catch (error) {
      sqlite.close();
      throw error;
    }
  }

  statement(sql: string): Sqlite.Statement {
    let statement = this.statements.get(sql);
    if (!statement) this.statements.set(sql, (statement = this.prepare(sql)));
    return statement;
  }

  /** Starts a snapshot: every read until `release` sees the rows of these checkpoints. */
  pin(): Checkpoint[] {
    this.release();
    this.statement("BEGIN").run();
    return this.checkpoints();
  }

  release(): void {
    if (this.sqlite.inTransaction) this.statement("ROLLBACK").run();
  }

  /** Runs `work` as the only writer. It fails at once if there is another. */
  write(work: (checkpoints: Checkpoint[]) => void): void {
    this.release();
    this.sqlite.exec("PRAGMA busy_timeout = 0");
    try {
      this.statement("BEGIN IMMEDIATE").run();
      work(this.checkpoints());
      this.statement("COMMIT").run();
    } finally {
      this.release();
      this.sqlite.exec("PRAGMA busy_timeout = 5000");
    }
  }

  saveCheckpoint(
    { name, version }: Projection,
    { position, link }: Head,
    skipped: number,
    lastSkipped: number,
  ): number {
    return this.statement(
      `INSERT INTO checkpoints (name, version, position, link, skipped, lastSkipped) VALUES (?, ?, ?, ?, ?, ?)
       ON CONFLICT DO UPDATE SET position = excluded.position, link = excluded.link,
         skipped = excluded.skipped, lastSkipped = excluded.lastSkipped
       RETURNING id`,
    )
      .pluck()
      .get(name, version, position, link, skipped, lastSkipped) as number;
  }

  close(): void {
    this.sqlite.close();
  }

  private checkpoints(): Checkpoint[] {
    return this.statement("SELECT * FROM checkpoints").all() as Checkpoint[];
  }

  private prepare(sql: string): Sqlite.Statement {
    try {
      return this.sqlite.prepare(sql);
    } catch (error) {
      // The statements are ours, so one that cannot be compiled means that a table is missing.
      throw codeOf(error) === "SQLITE_ERROR" ? new DamagedViews(String(error)) : error;
    }
  }
}
