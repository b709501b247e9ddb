import { tableKey } from "../../model/table-name.ts";
import { Grants } from "../grants.ts";
import type { SourceQuery } from "../source-query.ts";
import { folded } from "./scope.ts";

/** The ways for a statement to write a table that it does not name. A body that the account cannot see is null. */
const INDIRECTIONS = `
  SELECT 'view' AS kind, ${folded("TABLE_SCHEMA")} AS \`schema\`, ${folded("TABLE_NAME")} AS name, NULL AS body
    FROM information_schema.TABLES WHERE TABLE_TYPE = 'VIEW'
  UNION ALL SELECT 'trigger', ${folded("EVENT_OBJECT_SCHEMA")}, ${folded("EVENT_OBJECT_TABLE")}, ACTION_STATEMENT
    FROM information_schema.TRIGGERS
  UNION ALL SELECT 'function', ROUTINE_SCHEMA, ROUTINE_NAME, ROUTINE_DEFINITION
    FROM information_schema.ROUTINES WHERE ROUTINE_TYPE = 'FUNCTION' AND ROUTINE_SCHEMA <> 'sys'`;
/**
 * A stored body is searched and not parsed, since the server shows it with its escapes undone. Before a parenthesis,
 * INSERT and REPLACE are string functions.
 */
const WRITES = /\b(?:(?:INSERT|REPLACE)\b(?!\s*\()|UPDATE\b|DELETE\b|CALL\b)/i;
const BETWEEN_NAMES = /[^\w$\u0080-\uffff]+/;

/** The tables, views and functions through which a statement may write a table that it does not name. */
export interface Indirections {
  readonly tables: Set<string>;
  readonly functions: Set<string>;
  /** Their bodies are hidden from most accounts, so each may call any of those functions. */
  readonly views: Set<string>;
  readonly grants: Grants;
  readonly triggerGrants: Grants;
  /** Whether there may be functions that the account is not shown. */
  readonly hidesFunctions: boolean;
}

export async function readIndirections(query: SourceQuery): Promise<Indirections> {
  const rows = await query(INDIRECTIONS);
  const nameOf = (row: Record<string, unknown>): string => String(row.name).toLowerCase();
  const stored = new Set(rows.filter(({ kind }) => kind === "function").map(nameOf));
  const grants = await Grants.read(query);
  const routineGrants = grants.of(["SELECT", "SHOW_ROUTINE"]);
  const hidesFunctions = !routineGrants.isGlobal || routineGrants.revoked.length > 0;
  const callsStored = (body: string): boolean =>
    (hidesFunctions && body.includes("(")) || body.split(BETWEEN_NAMES).some((word) => stored.has(word.toLowerCase()));
  const writers = rows.filter(({ body }) => typeof body !== "string" || WRITES.test(body) || callsStored(body));
  return {
    grants,
    triggerGrants: grants.of(["TRIGGER"]),
    hidesFunctions,
    views: new Set(rows.filter(({ kind }) => kind === "view").map(nameOf)),
    functions: new Set(writers.filter(({ kind }) => kind === "function").map(nameOf)),
    tables: new Set(
      writers
        .filter(({ kind }) => kind !== "function")
        .map(({ schema, name }) => tableKey({ schema: String(schema), table: String(name) })),
    ),
  };
}
