import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { unreadableStatement } from "./names.ts";
import type { SqlNames } from "./names.ts";

/** A table that an UPDATE or a DELETE joins. */
interface Reference {
  readonly name: TableName;
  readonly alias: string | undefined;
}

/** The server's own limit. */
const MAX_JOINED_TABLES = 61;
/** These are reserved. QUICK is not, so it may be a name anywhere but before the FROM or the targets of a DELETE. */
const MODIFIERS = ["LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE"];
const JOINS = [",", "JOIN", "STRAIGHT_JOIN"];
const CLAUSES = ["SET", "WHERE", "ORDER", "LIMIT"];
const QUERY_OPENERS = ["SELECT", "WITH", "VALUES", "TABLE"];
/** The reserved words that can follow a table where an alias might. */
const NOT_ALIASES = [...JOINS, ...CLAUSES, ..."INNER CROSS LEFT RIGHT NATURAL ON USING USE FORCE IGNORE".split(" ")];

/** The tables that a data statement names as its targets, or undefined if it is some other statement. */
export function readWrittenTables(sql: SqlNames): TableName[] | undefined {
  if (sql.accept("WITH")) sql.skipTo("UPDATE", "DELETE");
  if (sql.accept("UPDATE")) return readUpdate(sql);
  if (sql.accept("DELETE")) return readDelete(sql);
  if (sql.accept("INSERT", "REPLACE")) {
    sql.skipAll(...MODIFIERS, "INTO");
    return [sql.table()];
  }
  if (sql.accept("LOAD")) {
    sql.skipTo("TABLE");
    sql.take();
    return [sql.table()];
  }
  return undefined;
}

function readUpdate(sql: SqlNames): TableName[] {
  sql.skipAll(...MODIFIERS);
  const references = readReferences(sql);
  if (!sql.accept("SET")) throw unreadableStatement();
  const owners = sql.list(() => {
    const column = sql.path();
    sql.skipTo(",", ...CLAUSES);
    return column.slice(0, -1);
  });
  return resolveTargets(sql, owners, references);
}

/** `DELETE FROM t`, `DELETE t FROM references` or `DELETE FROM t USING references`. */
function readDelete(sql: SqlNames): TableName[] {
  sql.skipAll(...MODIFIERS, "QUICK");
  sql.accept("FROM");
  const targets = sql.list(() => sql.path());
  if (sql.accept("FROM", "USING")) return resolveTargets(sql, targets, readReferences(sql));
  return targets.map((path) => sql.resolve(path));
}

/** A target that names no reference, as with an unqualified column, could be any of them. */
function resolveTargets(sql: SqlNames, targets: string[][], references: Reference[]): TableName[] {
  const distinct = new Map(targets.map((path) => [path.join("\0"), path]));
  return [...distinct.values()].flatMap((path) => {
    const named = references.filter(({ name, alias }) =>
      path.length === 1 ? (alias ?? name.table) === path[0] : !alias && tableKey(name) === tableKey(sql.resolve(path)),
    );
    return (named.length > 0 ? named : references).map(({ name }) => name);
  });
}

/** A derived table cannot be written, so it is passed over. */
function readReferences(sql: SqlNames): Reference[] {
  const references: Reference[] = [];
  do {
    while (sql.sees("(", "{")) if (sql.take().key === "{") sql.accept("OJ");
    if (sql.sees(...QUERY_OPENERS)) sql.skipTo(")");
    else if (!sql.accept("LATERAL", "JSON_TABLE")) references.push(readReference(sql));
    // An index hint can say FOR JOIN and FOR ORDER BY.
    for (sql.skipTo(...JOINS, ...CLAUSES, "FOR"); sql.accept("FOR"); sql.skipTo(...JOINS, ...CLAUSES, "FOR"))
      sql.take();
  } while (sql.accept(...JOINS));
  if (references.length === 0 || references.length > MAX_JOINED_TABLES) throw unreadableStatement();
  return references;
}

function readReference(sql: SqlNames): Reference {
  const name = sql.table();
  if (sql.accept("PARTITION")) sql.skip();
  const hasAlias = sql.accept("AS") || (sql.seesIdentifier && !sql.sees(...NOT_ALIASES));
  return { name, alias: hasAlias ? sql.identifier() : undefined };
}
