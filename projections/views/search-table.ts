import { readable, type Searchable } from "../pages/search.ts";
import type { Range } from "../projection.ts";
import type { ViewDatabase } from "./database.ts";
import type { Table } from "./table.ts";

type Row = Searchable & { revision: number };

/** Of a match in the title, the labels and the body. */
const WEIGHTS = "8, 4, 1";

/** The text of every page in an FTS5 index. */
export class SearchTable implements Table<Row> {
  private readonly index: string;
  private readonly slugs: string;
  private readonly select: string;

  constructor(
    private readonly database: ViewDatabase,
    view: number,
  ) {
    this.index = `search_${view}`;
    this.slugs = `searched_${view}`;
    this.select = `SELECT slug, title, labels, body, revision FROM ${this.slugs} JOIN ${this.index} i ON i.rowid = id`;
  }

  create(): void {
    this.database.sqlite.exec(`
      CREATE TABLE ${this.slugs} (id INTEGER PRIMARY KEY, slug TEXT NOT NULL UNIQUE, revision INTEGER NOT NULL);
      CREATE VIRTUAL TABLE ${this.index} USING fts5(
        title, labels, body, tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'"
      );
      INSERT INTO ${this.index} (${this.index}, rank) VALUES ('hashsize', 16777216);`);
  }

  get(slug: string): Row | undefined {
    const found = this.database.statement(`${this.select} WHERE slug = ?`).get(slug) as SlugRow | undefined;
    return found && split(found)[1];
  }

  list({ after = "", limit = -1 }: Range): [string, Row][] {
    const rows = this.database.statement(`${this.select} WHERE slug > ? ORDER BY slug LIMIT ?`).all(after, limit);
    return (rows as SlugRow[]).map(split);
  }

  write(changes: ReadonlyMap<string, Row | null>): void {
    const { database, index, slugs } = this;
    const find = database.statement(`SELECT id FROM ${slugs} WHERE slug = ?`).pluck();
    // FTS5 writes out its buffer whenever ids go down, so removals come first and each text gets a new id.
    const ids = [...changes.keys()]
      .flatMap((slug) => (find.get(slug) as number | undefined) ?? [])
      .sort((a, b) => a - b);
    for (const id of ids) database.statement(`DELETE FROM ${index} WHERE rowid = ?`).run(id);
    for (const id of ids) database.statement(`DELETE FROM ${slugs} WHERE id = ?`).run(id);
    const name = database.statement(`INSERT INTO ${slugs} (slug, revision) VALUES (?, ?)`);
    const add = database.statement(`INSERT INTO ${index} (rowid, title, labels, body) VALUES (?, ?, ?, ?)`);
    for (const [slug, row] of changes) {
      if (row) add.run(name.run(slug, row.revision).lastInsertRowid, row.title, row.labels, row.body);
    }
  }

  /** Best first. */
  search(match: string, limit: number): { slug: string; score: number; body: string }[] {
    const { database, index, slugs } = this;
    const best = `SELECT rowid, bm25(${index}, ${WEIGHTS}) AS cost FROM ${index} WHERE ${index} MATCH ? ORDER BY cost LIMIT ?`;
    const hits = database
      .statement(
        `SELECT slug, -cost AS score, body FROM (${best}) best
         CROSS JOIN ${slugs} ON id = best.rowid CROSS JOIN ${index} i ON i.rowid = id ORDER BY cost, slug`,
      )
      .all(match, limit) as { slug: string; score: number; body: string }[];
    return hits.map((hit) => ({ ...hit, body: readable(hit.body) }));
  }
}

type SlugRow = Row & { slug: string };

const split = ({ slug, ...row }: SlugRow): [string, Row] => [slug, row];
