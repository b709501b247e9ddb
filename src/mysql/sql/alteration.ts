import type { TableName } from "../../model/table-name.ts";
import { digestExpression } from "./expression.ts";
import type { SqlNames } from "./names.ts";

/** A column's whole definition, given again by MODIFY or CHANGE under the same name. */
export interface RestatedColumn {
  readonly name: string;
  /** As near to the catalogue's spelling as the text allows. */
  readonly type: string;
  /** Absent where the text does not say. */
  readonly nullable: boolean | undefined;
  readonly isAutoIncrement: boolean;
  /** If not, text takes its table's default. */
  readonly namesCharset: boolean;
  /** A digest, for a generated column. */
  readonly expression: number | undefined;
}

/** What DDL does to a table's columns and indexes. Whether rows then read differently may depend on the table as it was. */
export class Alteration {
  /** Whether it may change rows, whatever the table was like. */
  changesRows = false;
  primaryKey: "added" | "dropped" | undefined;
  renamesIndex = false;
  setsDefaultCharset = false;
  dropsForeignKey = false;
  /** Columns that the table has had, by the statement's own word: those that it creates, drops or renames. */
  readonly namedColumns: string[] = [];
  /** The columns that it drops, and those that it renames `to` another name. */
  readonly removedColumns: { readonly name: string; readonly to?: string }[] = [];
  readonly restatedColumns: RestatedColumn[] = [];
  readonly droppedIndexes: string[] = [];
  /** The columns of each new unique index that could serve as the key: one with no prefix or expression. */
  readonly uniqueIndexes: string[][] = [];
  /** The other tables of EXCHANGE PARTITION. */
  readonly exchanged: TableName[] = [];
}

const CONSTRAINTS = ["PRIMARY", "UNIQUE", "FOREIGN", "CHECK"];
const INDEXES = ["INDEX", "KEY", "FULLTEXT", "SPATIAL"];
/** Table options and clauses of one word and one value. Several may follow each other with no comma. */
const HARMLESS_OPTIONS = `COMMENT AUTO_INCREMENT ENABLE DISABLE ROW_FORMAT KEY_BLOCK_SIZE STATS_PERSISTENT
  STATS_AUTO_RECALC STATS_SAMPLE_PAGES`.split(/\s+/);
/** In a column's definition, these give it other bytes, another place or a part in the key. */
const RESHAPING_WORDS = ["FIRST", "AFTER", "PRIMARY", "KEY", "UNIQUE", "SERIAL", "BINARY", "BYTE"];
const CHARSET_WORDS = ["CHARACTER", "CHARSET", "COLLATE"];
const TYPE_SYNONYMS = new Map(
  Object.entries({ integer: "int", bool: "tinyint", boolean: "tinyint", numeric: "decimal", dec: "decimal" }),
);

/** Reads one clause of ALTER TABLE, up to the next comma. A RENAME has been taken already if `isRename`. */
export function readClause(sql: SqlNames, into: Alteration, isRename: boolean): void {
  if (isRename) {
    if (sql.accept("COLUMN")) removeColumn(sql.take().text, into, sql.accept("TO") ? sql.take().text : undefined);
    else into.renamesIndex = true;
  } else if (sql.accept("ADD")) {
    if (!readIndexDefinition(sql, into)) into.changesRows = true;
  } else if (sql.accept("DROP")) {
    readDropClause(sql, into);
  } else if (sql.sees("MODIFY", "CHANGE")) {
    readColumnClause(sql, into);
  } else if (!sql.accept("ALTER")) {
    // ALTER sets a default or a visibility, and the feed has invisible columns too.
    while (sql.accept(...HARMLESS_OPTIONS) || acceptDefaultCharset(sql, into)) {
      sql.accept("=");
      sql.take();
    }
    if (!sql.done && !sql.sees(",", ";")) into.changesRows = true;
  }
  // Partitioning needs no comma before it.
  sql.skipTo(",", "TABLE", "PARTITION");
  if (sql.sees("PARTITION")) into.changesRows = true;
  sql.skipTo(",", "TABLE");
  if (sql.accept("TABLE")) into.exchanged.push(sql.table());
}

/** Takes the name of a table option that matters only to columns that are added or given again. */
function acceptDefaultCharset(sql: SqlNames, into: Alteration): boolean {
  sql.accept("DEFAULT");
  if (!sql.accept(...CHARSET_WORDS)) return false;
  sql.accept("SET");
  into.setsDefaultCharset = true;
  return true;
}

/** Reads the columns and indexes of CREATE TABLE, if they come next. */
export function readTableElements(sql: SqlNames, into: Alteration): void {
  if (!sql.accept("(")) return;
  while (sql.seesIdentifier && !sql.sees("LIKE", "SELECT", "WITH", "TABLE", "VALUES")) {
    if (!readIndexDefinition(sql, into)) into.namedColumns.push(sql.take().text);
    sql.skipTo(",", ")", "PRIMARY");
    if (sql.sees("PRIMARY")) into.primaryKey = "added";
    sql.skipTo(",", ")");
    if (!sql.accept(",")) return;
  }
}

export function dropIndex(name: string, into: Alteration): void {
  if (name.toUpperCase() !== "PRIMARY") return void into.droppedIndexes.push(name);
  into.primaryKey ??= "dropped";
  into.changesRows = true;
}

export function readUniqueColumns(sql: SqlNames, into: Alteration): void {
  while (!sql.done && !sql.accept("(")) sql.take();
  let isPlain = true;
  const columns = sql.list(() => {
    const name = sql.seesIdentifier ? sql.take().text : "";
    if (sql.sees("(")) isPlain = false;
    sql.skipTo(",", ")");
    return name;
  });
  sql.accept(")");
  if (isPlain) into.uniqueIndexes.push(columns);
}

/** Says whether what comes next is an index or a constraint. */
function readIndexDefinition(sql: SqlNames, into: Alteration): boolean {
  if (sql.accept("CONSTRAINT") && !sql.sees(...CONSTRAINTS)) sql.take();
  if (!sql.sees(...CONSTRAINTS, ...INDEXES)) return false;
  if (sql.accept("UNIQUE")) readUniqueColumns(sql, into);
  else if (sql.accept("PRIMARY")) [into.primaryKey, into.changesRows] = ["added", true];
  return true;
}

function readDropClause(sql: SqlNames, into: Alteration): void {
  if (sql.sees("FOREIGN", "CONSTRAINT")) into.dropsForeignKey = true;
  if (sql.accept("INDEX", "KEY", "CONSTRAINT") || sql.sees("PRIMARY")) dropIndex(sql.take().text, into);
  else if (sql.accept("COLUMN") || !sql.sees("FOREIGN", "CHECK", "PARTITION")) removeColumn(sql.take().text, into);
}

function removeColumn(name: string, into: Alteration, to?: string): void {
  into.namedColumns.push(name);
  into.removedColumns.push({ name, to });
  into.changesRows = true;
}

function readColumnClause(sql: SqlNames, into: Alteration): void {
  const isChange = sql.take().key === "CHANGE";
  sql.accept("COLUMN");
  const name = sql.take().text;
  const to = isChange ? sql.take().text : name;
  if (to !== name) return removeColumn(name, into, to);
  let type = readType(sql);
  let nullable: boolean | undefined;
  let isAutoIncrement = false;
  let namesCharset = false;
  let expression: number | undefined;
  while (!sql.done && !sql.sees(",", "PARTITION")) {
    const { key, text } = sql.peek();
    // A character set may be quoted, and `binary` turns text into bytes.
    if (RESHAPING_WORDS.includes(key) || text.toLowerCase() === "binary") into.changesRows = true;
    sql.skip();
    if (key === "UNSIGNED" || key === "ZEROFILL") type += ` ${key.toLowerCase()}`;
    else if (key === "AUTO_INCREMENT") isAutoIncrement = true;
    else if (CHARSET_WORDS.includes(key)) namesCharset = true;
    else if (key === "AS") expression = digestExpression(sql);
    else if (key === "NULL") nullable = true;
    else if (key === "NOT" && sql.accept("NULL")) nullable = false;
    else if (key === "DEFAULT" || key === "COMMENT") sql.skip();
  }
  into.restatedColumns.push({ name, type, nullable, isAutoIncrement, namesCharset, expression });
}

function readType(sql: SqlNames): string {
  const word = sql.take().text.toLowerCase();
  let type = TYPE_SYNONYMS.get(word) ?? word;
  if (!sql.sees("(")) return type;
  while (!sql.done && !type.endsWith(")")) {
    const { kind, text } = sql.take();
    type += kind === "string" ? `'${text}'` : text;
  }
  return type;
}
