import { crc32 } from "node:zlib";
import { LRUCache } from "lru-cache";
import { escape } from "mysql2";
import { parseColumnType } from "../../model/column-spelling.ts";
import { groupBy } from "../../model/group-by.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { RawSession } from "../rows/raw-session.ts";
import { QueryError } from "../rows/result-reader.ts";
import type { Row } from "../session.ts";
import { sqlName } from "../sql/quoting.ts";

const ER_TABLEACCESS_DENIED_ERROR = 1142;

export interface ColumnStructure {
  readonly name: string;
  /** The bare name of the type: `varchar`. */
  readonly type: string;
  /** The whole of it, as MySQL spells it: `varchar(20)`. */
  readonly spelling: string;
  /** Of an ENUM or a SET. */
  readonly labels: number;
  /** The M and the D of `(M,D)`. */
  readonly size: number | undefined;
  readonly scale: number | undefined;
  readonly charset: string;
  readonly collation: string;
  readonly isNullable: boolean;
  /** Whether the server computes it each time that it is read. */
  readonly isVirtual: boolean;
}

export interface KeyPart {
  /** Its place among the table's columns. */
  readonly column: number;
  readonly descending: boolean;
  /** How many characters of the column the index holds, if not all. */
  readonly prefix: number | undefined;
}

export interface IndexStructure {
  readonly name: string;
  /** Here `column` is a name, which is empty for an expression. */
  readonly parts: readonly (Omit<KeyPart, "column"> & { readonly column: string })[];
}

/** What a query for a table's rows needs to know of it. */
export interface TableStructure extends TableName {
  /** Invisible and generated ones too, as in the binary log. */
  readonly columns: readonly ColumnStructure[];
  /** The primary key, or the unique key that MySQL uses in its place. Empty if there is neither. */
  readonly key: readonly KeyPart[];
  readonly index: string;
  /** All that a query can search for a range, that of the key included. */
  readonly indexes: readonly IndexStructure[];
  /** Of a key with prefixes: whether any scan meets the rows in its order. */
  readonly isScanOrdered: boolean;
  readonly digest: number;
}

export const keyNamesOf = ({ key, columns }: TableStructure): string[] =>
  key.map(({ column }) => columns[column]!.name);

const byCreateStatement = new LRUCache<string, TableStructure>({
  maxSize: 4 << 20,
  sizeCalculation: (_, statement) => statement.length,
});

/**
 * Listing a table's columns and indexes makes the server read more rows than a small snapshot has. SHOW CREATE TABLE
 * reads none, so its text keys a cache.
 */
export async function describeTable(session: RawSession, name: TableName): Promise<TableStructure> {
  const statement = await readCreateStatement(session, name);
  const known = statement && byCreateStatement.get(statement);
  if (known) return known;
  const structure = await readStructure(session, name);
  if (statement && statement === (await readCreateStatement(session, name)))
    byCreateStatement.set(statement, structure);
  return structure;
}

/** Undefined for an account whose grants are on single columns. */
async function readCreateStatement(session: RawSession, name: TableName): Promise<string | undefined> {
  try {
    const [row] = await session.query(`SHOW CREATE TABLE ${sqlName(name)}`);
    const text = row?.["Create Table"];
    return typeof text === "string"
      ? tableKey(name) + text.replace(/^(\) ENGINE=\w+) AUTO_INCREMENT=\d+/m, "$1")
      : undefined;
  } catch (error) {
    if (error instanceof QueryError && error.errno === ER_TABLEACCESS_DENIED_ERROR) return undefined;
    throw error;
  }
}

async function readStructure(session: RawSession, name: TableName): Promise<TableStructure> {
  const described = await session.query(`SHOW FULL COLUMNS FROM ${sqlName(name)}`);
  const columns = described.map(toColumn);
  const primary = described.filter(({ Key }) => Key === "PRI").map(({ Field }) => Field);
  const indexRows = primary.length === 0 ? [] : await session.query(`SHOW INDEX FROM ${sqlName(name)}`);
  const parts = primary.length === 0 ? [] : findKey(indexRows, primary);
  const key = parts
    .map(toPart)
    .map((part) => ({ ...part, column: columns.findIndex((one) => one.name === part.column) }));
  const searchable = indexRows.filter(({ Index_type, Visible }) => Index_type === "BTREE" && Visible === "YES");
  const indexes = Array.from(
    groupBy(searchable, ({ Key_name }) => String(Key_name)),
    ([index, rows]) => ({ name: index, parts: rows.map(toPart) }),
  );
  const isScanOrdered = key.some(({ prefix }) => prefix !== undefined) && (await isClustered(session, name));
  const digest = crc32(JSON.stringify([described.map(({ Field, Type, Collation }) => [Field, Type, Collation]), key]));
  return { ...name, columns, key, index: String(parts[0]?.Key_name), indexes, isScanOrdered, digest };
}

async function isClustered(session: RawSession, { schema, table }: TableName): Promise<boolean> {
  const found = await session.query(
    `SELECT 1 FROM information_schema.TABLES WHERE TABLE_SCHEMA = ${escape(schema)} AND TABLE_NAME = ${escape(table)}
     AND ENGINE = 'InnoDB' AND CREATE_OPTIONS NOT LIKE '%partitioned%'`,
  );
  return found.length > 0;
}

const toPart = ({ Column_name, Collation, Sub_part }: Row): IndexStructure["parts"][number] => ({
  column: typeof Column_name === "string" ? Column_name : "",
  descending: Collation === "D",
  prefix: Sub_part === null ? undefined : Number(Sub_part),
});

function toColumn({ Field, Type, Collation, Null, Extra }: Row): ColumnStructure {
  const { base, size, scale, labels } = parseColumnType(String(Type));
  const collation = typeof Collation === "string" ? Collation : "binary";
  return {
    name: String(Field),
    type: base,
    spelling: String(Type),
    labels: labels.length,
    size,
    scale,
    charset: collation.split("_")[0]!,
    collation,
    isNullable: Null === "YES",
    isVirtual: String(Extra).includes("VIRTUAL GENERATED"),
  };
}

/** Indexes are listed in the server's own order, so its choice is the first unique one on those columns. */
function findKey(parts: readonly Row[], primary: readonly unknown[]): Row[] {
  for (const { Key_name: index } of parts.filter(({ Non_unique }) => Non_unique === "0")) {
    const own = parts.filter(({ Key_name }) => Key_name === index);
    if (own.length === primary.length && own.every(({ Column_name }) => primary.includes(Column_name))) return own;
  }
  throw new TypeError("No index has the columns of the primary key.");
}
