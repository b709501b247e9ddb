import { escapeId } from "mysql2";
import { Capture } from "../../model/capture.ts";
import { covers, formatTablePattern, parseTablePattern, tableNamed } from "../../model/table-patterns.ts";
import type { Finding } from "../../mysql/requirements.ts";
import type { Session } from "../../mysql/session.ts";

const LISTED_TABLES = 20;

const TABLES = `
  SELECT TABLE_SCHEMA AS \`schema\`, TABLE_NAME AS \`table\` FROM information_schema.TABLES
  WHERE TABLE_TYPE = 'BASE TABLE' ORDER BY 1, 2`;
/** PRI also marks a unique key of NOT NULL columns, where the server takes that for the primary key. */
const KEYED = `
  SELECT DISTINCT TABLE_SCHEMA AS \`schema\`, TABLE_NAME AS \`table\` FROM information_schema.COLUMNS
  WHERE COLUMN_KEY = 'PRI'`;
const CASCADING = `
  SELECT DISTINCT CONSTRAINT_SCHEMA AS \`schema\`, TABLE_NAME AS \`table\` FROM information_schema.REFERENTIAL_CONSTRAINTS
  WHERE DELETE_RULE IN ('CASCADE', 'SET NULL') OR UPDATE_RULE IN ('CASCADE', 'SET NULL') ORDER BY 1, 2`;

interface Table {
  readonly schema: string;
  readonly table: string;
}

const nameOf = ({ schema, table }: Table): string => formatTablePattern(tableNamed(schema, table));

function listed(tables: readonly Table[]): string {
  const more = tables.length - LISTED_TABLES;
  return tables.slice(0, LISTED_TABLES).map(nameOf).join(", ") + (more > 0 ? ` and ${more} more` : "");
}

/** What subscribers should know of the captured tables that the account can see. */
export async function inspectTables(session: Session, capture: Capture): Promise<Finding[]> {
  const found = async (sql: string): Promise<Table[]> =>
    (await session.query(sql)).map((row) => ({
      schema: capture.spell(String(row.schema)),
      table: capture.spell(String(row.table)),
    }));
  const isCaptured = ({ schema, table }: Table): boolean => capture.has(schema, table);
  const captured = async (sql: string): Promise<Table[]> => (await found(sql)).filter(isCaptured);
  const visible = await found(TABLES);
  const tables = visible.filter(isCaptured);
  const keyed = new Set((await captured(KEYED)).map(nameOf));
  // From 9.6 on MySQL logs cascaded rows, unless this variable, which is new there, hands the keys back to InnoDB.
  const [native] = await session.query("SHOW GLOBAL VARIABLES LIKE 'innodb_native_foreign_keys'");
  const byDefault = new Capture().spec.exclude;
  const excluded = capture.spec.exclude.filter((text) => !byDefault.includes(text));
  return [
    ...unmatched("--capture", capture.spec.include, tables),
    ...unmatched("--exclude", excluded, visible),
    ...keyless(tables.filter((table) => !keyed.has(nameOf(table)))),
    ...cascading(native?.Value === "OFF" ? [] : await captured(CASCADING)),
  ];
}

function unmatched(flag: string, patterns: readonly string[], tables: readonly Table[]): Finding[] {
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

function keyless(tables: readonly Table[]): Finding[] {
  if (tables.length === 0) return [];
  return [
    {
      problem: `No primary key, so changes have "key": null and a snapshot is refused: ${listed(tables)}.`,
      sql: tables
        .slice(0, LISTED_TABLES)
        .map(({ schema, table }) => `${escapeId(schema, true)}.${escapeId(table, true)}`)
        .map((name) => `ALTER TABLE ${name} ADD COLUMN row_id BIGINT UNSIGNED AUTO_INCREMENT INVISIBLE PRIMARY KEY;`),
    },
  ];
}

function cascading(tables: readonly Table[]): Finding[] {
  if (tables.length === 0) return [];
  return [
    {
      problem: `Foreign keys cascade into these tables, and this server does not log the rows that they change: ${listed(tables)}.`,
      advice: 'Subscribers get an "op": "cascade" change in their place. MySQL 9.6 and later log the rows.',
    },
  ];
}
