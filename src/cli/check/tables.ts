import { Capture } from "../../model/capture.ts";
import { LISTED_NAMES, displayName, listOfNames } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { covers, parseTablePattern, tableNamed } from "../../model/table-patterns.ts";
import { capturedScope, listKeyedTables, listTables } from "../../mysql/catalogue/tables.ts";
import type { Finding } from "../../mysql/requirements.ts";
import type { Session } from "../../mysql/session.ts";
import { sqlName } from "../../mysql/sql/quoting.ts";

export const listed = (tables: readonly TableName[]): string => listOfNames(tables.map(displayName));

/** What subscribers should know of the captured tables that the account can see. */
export async function inspectTables(session: Session, capture: Capture): Promise<Finding[]> {
  const { query } = session;
  const isCaptured = ({ schema, table }: TableName): boolean => capture.has(schema, table);
  const scope = await capturedScope(query, capture);
  const visible = (await listTables(query, "all")).toSorted((a, b) => (displayName(a) < displayName(b) ? -1 : 1));
  const tables = visible.filter(isCaptured);
  const keyed = new Set((await listKeyedTables(query, scope)).map(displayName));
  const byDefault = new Capture().spec.exclude;
  const excluded = capture.spec.exclude.filter((text) => !byDefault.includes(text));
  return [
    ...unmatched("--capture", capture.spec.include, tables),
    ...unmatched("--exclude", excluded, visible),
    ...keyless(tables.filter((table) => !keyed.has(displayName(table)))),
  ];
}

function unmatched(flag: string, patterns: readonly string[], tables: readonly TableName[]): Finding[] {
  const idle = patterns.filter((text) => {
    const pattern = parseTablePattern(text);
    return text !== "*.*" && !tables.some(({ schema, table }) => covers(pattern, tableNamed(schema, table)));
  });
  if (idle.length === 0) return [];
  const problem = `No table that the account can see matches ${flag} ${idle.join(", ")}.`;
  return [
    {
      problem,
      advice:
        "Case matters unless lower_case_table_names is 1 or 2. The pattern will apply to a table that is created later.",
    },
  ];
}

function keyless(tables: readonly TableName[]): Finding[] {
  if (tables.length === 0) return [];
  return [
    {
      problem: `No primary key, so changes have "key": null and a snapshot is refused: ${listed(tables)}.`,
      sql: tables
        .slice(0, LISTED_NAMES)
        .map(sqlName)
        .map((name) => `ALTER TABLE ${name} ADD COLUMN row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY;`),
    },
  ];
}
