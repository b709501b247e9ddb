import type { TableName } from "../../model/table-name.ts";
import type { ForeignKey, Rule } from "../catalogue/foreign-keys.ts";
import { SqlNames } from "./names.ts";
import type { SqlContext } from "./names.ts";

/** The FOREIGN KEY clauses of a CREATE TABLE. Unlike the catalogue's, they are exactly as of that statement. */
export function readDeclaredKeys(text: string, context: Omit<SqlContext, "schema">, child: TableName): ForeignKey[] {
  const sql = new SqlNames(text, { ...context, schema: child.schema });
  const keys: ForeignKey[] = [];
  while (!sql.done) {
    if (sql.take().key !== "FOREIGN") continue;
    const columns = readColumns(sql);
    sql.skipTo("REFERENCES");
    sql.take();
    const parent = sql.table();
    const parentColumns = sql.sees("(") ? readColumns(sql) : [];
    if (sql.accept("MATCH")) sql.take();
    const rules = new Map<string, Rule>();
    while (sql.accept("ON")) rules.set(sql.take().key, readRule(sql));
    const [onDelete, onUpdate] = [rules.get("DELETE") ?? "none", rules.get("UPDATE") ?? "none"];
    keys.push({ child, parent, columns, parentColumns, onDelete, onUpdate });
  }
  return keys;
}

function readColumns(sql: SqlNames): string[] {
  while (!sql.done && !sql.accept("(")) sql.take();
  const columns = sql.list(() => {
    const { text } = sql.take();
    sql.skipTo(",", ")");
    return text;
  });
  sql.take();
  return columns;
}

function readRule(sql: SqlNames): Rule {
  const { key } = sql.take();
  if (key === "SET" || key === "NO") return sql.take().key === "NULL" ? "set_null" : "none";
  return key === "CASCADE" ? "cascade" : "none";
}
