import { crc32 } from "node:zlib";
import type { Database, SQLiteValue, Statement } from "node-sqlite3-wasm";
import { Doubt, regardless } from "../doubt.ts";

/** A row as the store sees it. Each character stands for a byte, and no byte is a line feed or a carriage return. */
export interface Entry {
  readonly id: string;
  /** For each foreign key, what the row refers to, or else the empty string. */
  readonly links: readonly string[];
  readonly image: Uint8Array;
}

export interface CopyShape {
  readonly linkCount: number;
  /** If not, the id comes from the image, and a row may be there several times. */
  readonly isKeyed: boolean;
  /** Whether every id is an integer, which SQLite finds fastest. */
  readonly isNumbered: boolean;
}

export interface Found {
  /** Give it to `find` in order to go on. */
  readonly place: SQLiteValue;
  readonly image: Uint8Array;
  readonly times: number;
}

const INTEGER = /^"?(?:0|-?[1-9]\d{0,14})"?$/;
const QUOTE = '"'.charCodeAt(0);
/** One statement for this many rows takes a third less time than one for each. */
const GROUP_ROWS = 8;
const BATCH = { ROWS: 512, BYTES: 1 << 20 } as const;
/** What SQLite adds to a row, and to each of its index entries, roughly. */
const OVERHEAD_BYTES = 16;

/** Numbers make smaller and faster indexes. The feed has a BIGINT in quotes. */
function toSql(text: string): SQLiteValue {
  if (INTEGER.test(text)) return Number(text.charCodeAt(0) === QUOTE ? text.slice(1, -1) : text);
  return text === "" ? null : Buffer.from(text, "latin1");
}

const isValue = (id: unknown): id is SQLiteValue =>
  id instanceof Uint8Array || typeof id === "number" || typeof id === "bigint";

/** One table's rows, with an index for each of its foreign keys. */
export class Copy {
  readonly number: number;
  readonly shape: CopyShape;
  /** About how much of the store it takes. */
  bytes = 0;
  /** What has been added since it was opened. */
  readonly added = { rows: 0, bytes: 0 };
  /** Told of the rows that are added or removed. */
  onChange: ((copy: Copy, isAdded: boolean, entries: readonly Entry[]) => void) | undefined;
  readonly #database: Database;
  readonly #table: string;
  readonly #statements = new Map<string, Statement>();
  readonly #addition: { readonly one: string; readonly group: string };
  readonly #removal: string;

  constructor(database: Database, number: number, shape: CopyShape) {
    this.#database = database;
    this.number = number;
    this.shape = shape;
    const table = (this.#table = `copy${number}`);
    const again = shape.isKeyed ? "NOTHING" : "UPDATE SET times = times + 1";
    const row = `(?, ?, 1, ${"?, ".repeat(shape.linkCount)}?)`;
    const addition = (rows: number): string =>
      `INSERT INTO ${table} VALUES ${Array(rows).fill(row).join()} ON CONFLICT DO ${again}`;
    this.#addition = { one: addition(1), group: addition(GROUP_ROWS) };
    this.#removal = `DELETE FROM ${table} WHERE id = ? AND image = ? AND times = 1`;
  }

  create(): void {
    const table = this.#table;
    const links = Array.from({ length: this.shape.linkCount }, (_, link) => `link${link}`);
    const [type, layout] = this.shape.isNumbered ? ["INTEGER", ""] : ["", "WITHOUT ROWID"];
    this.#database.exec(`CREATE TABLE ${table} (id ${type} PRIMARY KEY, sum, times, ${links.join()}, image) ${layout}`);
    for (const link of links) {
      this.#database.exec(`CREATE INDEX ${table}_${link} ON ${table} (${link}) WHERE ${link} IS NOT NULL`);
    }
  }

  /** A statement that has failed says so once more here. */
  close(): void {
    for (const statement of this.#statements.values()) regardless(() => statement.finalize());
  }

  drop(): void {
    this.close();
    this.#database.exec(`DROP TABLE ${this.#table}`);
  }

  /** @throws Doubt if it has a row with one of their keys. */
  add(entries: readonly Entry[]): void {
    let bytes = 0;
    for (let next = 0; next < entries.length;) {
      const rows = entries.length - next >= GROUP_ROWS ? GROUP_ROWS : 1;
      const values: SQLiteValue[] = [];
      for (const end = next + rows; next < end; next++) {
        const entry = entries[next]!;
        values.push(this.#idOf(entry.id), crc32(entry.image));
        for (const link of entry.links) values.push(toSql(link));
        values.push(entry.image);
        bytes += sizeOf(entry);
      }
      if (this.#run(this.#addition[rows === 1 ? "one" : "group"], values) < rows) throw new Doubt("copy_differs");
    }
    this.bytes += bytes;
    this.added.bytes += bytes;
    this.added.rows += entries.length;
    this.onChange?.(this, true, entries);
  }

  /** Says whether it had exactly that row. */
  remove(entry: Entry): boolean {
    const id = this.#idOf(entry.id);
    const wasThere =
      this.#run(this.#removal, [id, entry.image]) > 0 ||
      (!this.shape.isKeyed && this.#run(`UPDATE ${this.#table} SET times = times - 1 WHERE id = ?`, [id]) > 0);
    if (!wasThere) return false;
    this.bytes -= sizeOf(entry);
    this.onChange?.(this, false, [entry]);
    return true;
  }

  /** Removes whatever row has this id. Only for a copy that is being loaded, since `onChange` is not told. */
  erase(id: string): void {
    this.#run(`DELETE FROM ${this.#table} WHERE id = ?`, [this.#idOf(id)]);
  }

  /** The next few of the rows that refer to a value. */
  find(link: number, value: string, after: SQLiteValue = -Infinity): { rows: Found[]; isLast: boolean } {
    const sql = `SELECT id, sum, times, image FROM ${this.#table} INDEXED BY ${this.#table}_link${link}
      WHERE link${link} = ? AND id > ? ORDER BY id`;
    const found: Found[] = [];
    let bytes = 0;
    for (const { id, sum, times, image } of this.#prepared(sql).iterate([toSql(value), after])) {
      if (!isValue(id) || !(image instanceof Uint8Array) || crc32(image) !== sum) throw new Doubt("store_failed");
      found.push({ place: id, times: Number(times), image });
      bytes += image.length;
      if (found.length < BATCH.ROWS && bytes < BATCH.BYTES) continue;
      // A query that is left half read would keep SQLite from emptying its write-ahead log.
      this.#prepared(sql).get([null, null]);
      return { rows: found, isLast: false };
    }
    return { rows: found, isLast: true };
  }

  /** Whether any row fails its checksum. It needs SQLite to have been given the function. */
  isDamaged(): boolean {
    return this.#database.all(`SELECT 1 FROM ${this.#table} WHERE crc32(image) IS NOT sum LIMIT 1`).length > 0;
  }

  /** An unsigned BIGINT is taken as a signed one. */
  #idOf(text: string): SQLiteValue {
    const id = toSql(text);
    return this.shape.isNumbered && typeof id !== "number" ? BigInt.asIntN(64, BigInt(text.slice(1, -1))) : id;
  }

  #run(sql: string, values: SQLiteValue[]): number {
    return this.#prepared(sql).run(values).changes;
  }

  #prepared(sql: string): Statement {
    let statement = this.#statements.get(sql);
    if (statement === undefined) this.#statements.set(sql, (statement = this.#database.prepare(sql)));
    return statement;
  }
}

const sizeOf = ({ id, links, image }: Entry): number =>
  links.reduce((sum, link) => sum + id.length + link.length + OVERHEAD_BYTES, image.length + OVERHEAD_BYTES);
