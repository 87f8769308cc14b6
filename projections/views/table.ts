import type Sqlite from "better-sqlite3";
import type { Range } from "../projection.ts";
import { parseRow, type ViewDatabase } from "./database.ts";

/** Where one projection's rows are kept. */
export interface Table<Row> {
  /** Runs before the first write, for a table that needs more than the shared one. */
  create?(): void;
  get(key: string): Row | undefined;
  list(range: Range): [string, Row][];
  /** A null row is removed. */
  write(changes: ReadonlyMap<string, Row | null>): void;
}

export type OpenTable<Row> = (database: ViewDatabase, view: number) => Table<Row>;

const LAST_CHARACTER = "\u{10FFFF}";

/** One statement for many rows costs a fraction of one for each. */
const ROWS_PER_STATEMENT = 64;

const upsertSql = (rows: number): string =>
  `INSERT OR REPLACE INTO rows SELECT @view, * FROM (VALUES ${Array<string>(rows).fill("(?, ?)").join(",")})`;

const UPSERT_ONE = upsertSql(1);
const UPSERT_MANY = upsertSql(ROWS_PER_STATEMENT);

/** The usual table: each row as JSON under its key. */
export class JsonTable<Row> implements Table<Row> {
  private readonly select: Sqlite.Statement;

  constructor(
    protected readonly database: ViewDatabase,
    private readonly view: number,
  ) {
    this.select = database.statement("SELECT value FROM rows WHERE view = ? AND key = ?").pluck();
  }

  get(key: string): Row | undefined {
    const text = this.select.get(this.view, key) as string | undefined;
    return text === undefined ? undefined : parseRow(text);
  }

  list({ prefix = "", after, limit = -1 }: Range): [string, Row][] {
    const rows = this.database
      .statement(
        `SELECT key, value FROM rows WHERE view = @view AND key >= max(@prefix, coalesce(@after, ''))
         AND key IS NOT @after AND key <= @end ORDER BY key LIMIT @limit`,
      )
      .raw()
      .all({ view: this.view, prefix, after: after ?? null, end: prefix + LAST_CHARACTER, limit });
    return (rows as [string, string][]).map(([key, text]) => [key, parseRow(text)]);
  }

  write(changes: ReadonlyMap<string, Row | null>): void {
    const { database, view } = this;
    const remove = database.statement("DELETE FROM rows WHERE view = ? AND key = ?");
    let values: string[] = [];
    for (const [key, row] of changes) {
      if (row === null) remove.run(view, key);
      else if (values.push(key, JSON.stringify(row)) === 2 * ROWS_PER_STATEMENT) {
        database.statement(UPSERT_MANY).run({ view }, values);
        values = [];
      }
    }
    for (let at = 0; at < values.length; at += 2)
      database.statement(UPSERT_ONE).run({ view }, values[at], values[at + 1]);
  }
}
