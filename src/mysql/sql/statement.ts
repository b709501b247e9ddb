import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { Alteration, dropIndex, readClause, readTableElements, readUniqueColumns } from "./alteration.ts";
import { SqlNames, unreadableStatement } from "./names.ts";
import type { SqlContext } from "./names.ts";
import { readWrittenTables } from "./writes.ts";

/** What a statement did to a table, with its members in the feed's order. */
export type TableNotice =
  | {
      readonly op: "create" | "alter" | "truncate" | "drop";
      readonly schema: string;
      readonly table: string | null;
      readonly rowsChanged?: boolean;
    }
  | { readonly op: "rename"; readonly schema: string; readonly table: string; readonly to: TableName };

export interface Ddl {
  readonly kind: "ddl";
  readonly notices: readonly TableNotice[];
  /** Absent where the text does not say. */
  readonly isTemporary?: boolean;
  /** A table that the statement filled by a query, with no rows logged. */
  readonly filled?: TableName;
  /** A table that may have lost a foreign key. */
  readonly unlinked?: TableName;
  /** What it does to the columns and indexes of the table that it creates or alters. */
  readonly alteration?: Alteration;
}

/** Objects through which a write can reach a table that it does not name. */
export interface DroppedIndirections {
  readonly type: "VIEW" | "TRIGGER" | "FUNCTION";
  readonly names: readonly TableName[];
}

export type Statement =
  | { readonly kind: "begin" | "commit" | "rollback" | "xa_end" }
  | { readonly kind: "savepoint" | "rollback_to"; readonly name: string }
  | { readonly kind: "xa_start" | "xa_commit" | "xa_rollback"; readonly xid: string }
  | Ddl
  /** Data changed by text. `tables` is absent for a stored function, whose call is logged only if it wrote. */
  | { readonly kind: "write"; readonly tables?: readonly TableName[] }
  /** Changes no table's rows or shape. It may have `rebuilt` tables, or have made the `ensured` one if that was missing. */
  | {
      readonly kind: "inert";
      readonly rebuilt?: readonly TableName[];
      readonly ensured?: TableName;
      readonly dropped?: DroppedIndirections;
    };

const INERT: Statement = { kind: "inert" };
const INERT_VERBS = ["GRANT", "REVOKE", "ANALYZE", "FLUSH", "INSTALL", "UNINSTALL"];
/** The words after CREATE, ALTER or DROP that show its object to hold no rows. OR opens OR REPLACE. */
const INERT_OBJECTS = `USER ROLE VIEW TRIGGER PROCEDURE FUNCTION AGGREGATE EVENT LIBRARY DEFINER ALGORITHM SQL OR JSON
  DATABASE SCHEMA TABLESPACE UNDO LOGFILE SERVER INSTANCE RESOURCE REFERENCE MASKING COMPRESSION_DICTIONARY`.split(
  /\s+/,
);
const NON_ATOMIC_ENGINES = ["MYISAM", "MEMORY", "HEAP", "CSV", "ARCHIVE", "BLACKHOLE"];
const XA_VERBS = new Map<string, "xa_start" | "xa_commit" | "xa_rollback">([
  ["START", "xa_start"],
  ["COMMIT", "xa_commit"],
  ["ROLLBACK", "xa_rollback"],
]);

const ddl = (op: "create" | "alter" | "truncate" | "drop", tables: readonly TableName[]): Ddl => ({
  kind: "ddl",
  notices: tables.map((name) => ({ op, ...name })),
});

/**
 * Says what a logged statement means to a feed. The server ran it, so its syntax is taken on trust.
 * @throws Halt for one that is not known.
 */
export function parseStatement(text: string, context: SqlContext): Statement {
  const sql = new SqlNames(text, context);
  const written = readWrittenTables(sql);
  if (written !== undefined) return { kind: "write", tables: written };
  const verb = sql.take().key;
  switch (verb) {
    case "BEGIN":
      return { kind: "begin" };
    case "COMMIT":
      return { kind: "commit" };
    case "ROLLBACK":
      return sql.accept("TO") ? { kind: "rollback_to", name: sql.identifier().toLowerCase() } : { kind: "rollback" };
    case "SAVEPOINT":
      return { kind: "savepoint", name: sql.identifier().toLowerCase() };
    case "XA":
      return readXa(sql, text);
    case "SELECT":
    case "DO":
      return { kind: "write" };
    case "CREATE":
      return readCreate(sql, context);
    case "ALTER":
      return sql.accept("TABLE") ? readAlterTable(sql) : readInertObject(sql);
    case "DROP":
      return readDrop(sql);
    case "RENAME":
      return sql.accept("TABLE", "TABLES") ? readRename(sql) : readInertObject(sql);
    case "TRUNCATE":
      sql.accept("TABLE");
      return ddl("truncate", [sql.table()]);
    case "OPTIMIZE":
      sql.accept("LOCAL", "NO_WRITE_TO_BINLOG");
      sql.skipAll("TABLE", "TABLES");
      return { kind: "inert", rebuilt: sql.tables() };
    case "REPAIR":
      // A repair discards the rows that it cannot read.
      sql.accept("TABLE", "TABLES");
      return ddl("alter", sql.tables());
    case "SET":
      if (sql.sees("PASSWORD", "DEFAULT")) return INERT;
      throw unreadableStatement();
    default:
      if (INERT_VERBS.includes(verb)) return INERT;
      throw unreadableStatement();
  }
}

/** The server spells every xid alike: X'gtrid',X'bqual',format. */
function readXa(sql: SqlNames, text: string): Statement {
  if (sql.sees("END")) return { kind: "xa_end" };
  const kind = XA_VERBS.get(sql.peek().key);
  const xid = /X'\w{0,128}',X'\w{0,128}',\d+/.exec(text)?.[0];
  if (kind === undefined || xid === undefined) throw unreadableStatement();
  return { kind, xid };
}

function readInertObject(sql: SqlNames): Statement {
  if (sql.sees(...INERT_OBJECTS)) return INERT;
  throw unreadableStatement();
}

function acceptIfExists(sql: SqlNames): boolean {
  const isConditional = sql.accept("IF");
  if (isConditional) sql.skipAll("NOT", "EXISTS");
  return isConditional;
}

function readIndex(sql: SqlNames, action: "add" | "add_unique" | "drop"): Statement {
  const alteration = new Alteration();
  if (action === "drop") dropIndex(sql.take().text, alteration);
  sql.skipTo("ON");
  sql.take();
  const altered = ddl("alter", [sql.table()]);
  if (action === "add_unique") readUniqueColumns(sql, alteration);
  return { ...altered, alteration };
}

function readCreate(sql: SqlNames, { isAtomicDdl }: SqlContext): Statement {
  const isTemporary = sql.accept("TEMPORARY");
  const isUnique = sql.accept("UNIQUE");
  sql.skipAll("FULLTEXT", "SPATIAL", "VECTOR", "EXTERNAL");
  if (sql.accept("INDEX")) return readIndex(sql, isUnique ? "add_unique" : "add");
  if (!sql.accept("TABLE")) return readInertObject(sql);
  const isConditional = acceptIfExists(sql);
  const name = sql.table();
  const created = { ...ddl("create", [name]), isTemporary, alteration: new Alteration() };
  readTableElements(sql, created.alteration);
  let isCertain = isAtomicDdl || isTemporary || !isConditional;
  while (!sql.done) {
    const { key } = sql.take();
    // These words are reserved, and a table's definition has no other use for them.
    if (key === "SELECT" || key === "TABLE" || (key === "VALUES" && sql.sees("ROW")))
      return { ...created, filled: name };
    if (key === "ENGINE") sql.accept("=");
    if (key === "ENGINE" && NON_ATOMIC_ENGINES.includes(sql.peek().text.toUpperCase())) isCertain = true;
    if (key === "START" && sql.sees("TRANSACTION")) isCertain = true;
  }
  // The server logs IF NOT EXISTS even when the table does exist. Only for InnoDB does it show the difference.
  return isCertain ? created : { kind: "inert", ensured: name };
}

function readDrop(sql: SqlNames): Statement {
  if (sql.accept("INDEX")) return readIndex(sql, "drop");
  if (sql.accept("DATABASE", "SCHEMA")) {
    acceptIfExists(sql);
    return { kind: "ddl", notices: [{ op: "drop", schema: sql.identifier(), table: null }] };
  }
  for (const type of ["VIEW", "TRIGGER", "FUNCTION"] as const) {
    if (!sql.accept(type)) continue;
    acceptIfExists(sql);
    return { kind: "inert", dropped: { type, names: sql.tables() } };
  }
  const isTemporary = sql.accept("TEMPORARY");
  if (sql.accept("SPATIAL") || !sql.accept("TABLE", "TABLES")) return readInertObject(sql);
  acceptIfExists(sql);
  return { ...ddl("drop", sql.tables()), isTemporary };
}

function readRename(sql: SqlNames): Statement {
  const notices = sql.list((): TableNotice => {
    const from = sql.table();
    if (!sql.accept("TO")) throw unreadableStatement();
    return { op: "rename", ...from, to: sql.table() };
  });
  return { kind: "ddl", notices, isTemporary: false };
}

/** A rename comes first, so that an `alter` names a table that exists. */
function readAlterTable(sql: SqlNames): Statement {
  const from = sql.table();
  const alteration = new Alteration();
  let to = from;
  let isAltered = false;
  while (!sql.done) {
    if (sql.accept(",", ";")) continue;
    const isRename = sql.accept("RENAME");
    if (!isRename && sql.accept("ALGORITHM", "LOCK")) {
      sql.accept("=");
      sql.take();
    } else if (isRename && !sql.sees("COLUMN", "INDEX", "KEY")) {
      sql.accept("TO", "AS", "=");
      to = sql.table();
    } else {
      isAltered = true;
      readClause(sql, alteration, isRename);
    }
  }
  const renames: TableNotice[] = tableKey(to) === tableKey(from) ? [] : [{ op: "rename", ...from, to }];
  const alters = ddl("alter", isAltered || renames.length === 0 ? [to, ...alteration.exchanged] : []);
  const unlinked = alteration.dropsForeignKey ? to : undefined;
  return { ...alters, notices: [...renames, ...alters.notices], unlinked, alteration };
}
