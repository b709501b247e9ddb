import { z } from "zod";
import type { Capture } from "../../model/capture.ts";
import { Fingerprint } from "../../model/gtid/fingerprint.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { isExact, parseTablePattern } from "../../model/table-patterns.ts";
import { Grants } from "../grants.ts";
import { readExecuted } from "../gtid-variables.ts";
import type { SourceQuery } from "../source-query.ts";

type Rule = "cascade" | "set_null" | "none";

export interface ForeignKey {
  readonly child: TableName;
  readonly parent: TableName;
  readonly columns: string[];
  readonly parentColumns: string[];
  readonly onDelete: Rule;
  readonly onUpdate: Rule;
}

const KEY_COLUMNS = `
  SELECT k.TABLE_SCHEMA AS \`schema\`, k.TABLE_NAME AS \`table\`, k.CONSTRAINT_NAME AS name, k.COLUMN_NAME AS \`column\`,
    k.REFERENCED_TABLE_SCHEMA AS parentSchema, k.REFERENCED_TABLE_NAME AS parentTable,
    k.REFERENCED_COLUMN_NAME AS parentColumn
  FROM information_schema.KEY_COLUMN_USAGE k WHERE k.REFERENCED_TABLE_NAME IS NOT NULL ORDER BY 1, 2, 3, k.ORDINAL_POSITION`;
const KEY_RULES = `
  SELECT CONSTRAINT_SCHEMA AS \`schema\`, CONSTRAINT_NAME AS name, DELETE_RULE AS onDelete, UPDATE_RULE AS onUpdate
  FROM information_schema.REFERENTIAL_CONSTRAINTS`;

const text = z.coerce.string();
const rule = text.transform((name): Rule =>
  name === "CASCADE" ? "cascade" : name === "SET NULL" ? "set_null" : "none",
);
const rulesRow = z.object({ schema: text, name: text, onDelete: rule, onUpdate: rule });
const columnRow = z.object({
  schema: text,
  table: text,
  name: text,
  column: text,
  parentSchema: text,
  parentTable: text,
  parentColumn: text,
});

/** The source's foreign keys, as the gateway's account saw them at one moment. */
export interface ForeignKeys {
  /** The keys reflect at least this many of the source's transactions. */
  readonly earliest: bigint;
  /** And at most this many. */
  readonly latest: bigint;
  referringTo(parent: TableName): readonly ForeignKey[];
  /** Whether the account sees the captured tables. Where the capture names no schema outright, the parent's must do. */
  areCompleteFor(parent: TableName): boolean;
}

export async function readForeignKeys(query: SourceQuery, capture: Capture): Promise<ForeignKeys> {
  const earliest = await countExecuted(query);
  const grants = await Grants.read(query);
  const byParent = await readKeys(query);
  const included = capture.spec.include.map(parseTablePattern);
  const seesAllWith = (parentSchema: string): boolean =>
    included.every((pattern) =>
      grants.sees(
        pattern.schema.length === 1 ? pattern.schema.join() : parentSchema,
        isExact(pattern) ? pattern.table.join() : undefined,
      ),
    );
  const completeness = new Map<string, boolean>();
  return {
    earliest,
    latest: await countExecuted(query),
    referringTo: (parent) => byParent.get(tableKey(parent)) ?? [],
    areCompleteFor({ schema }) {
      if (!completeness.has(schema)) completeness.set(schema, seesAllWith(schema));
      return completeness.get(schema)!;
    },
  };
}

async function countExecuted(query: SourceQuery): Promise<bigint> {
  return new Fingerprint(await readExecuted(query)).count;
}

/** The two views are joined here, since the server would compare their names without regard to case. */
async function readKeys(query: SourceQuery): Promise<Map<string, ForeignKey[]>> {
  const idOf = ({ schema, name }: { schema: string; name: string }): string => tableKey({ schema, table: name });
  const columnRows = columnRow.array().parse(await query(KEY_COLUMNS));
  const rules = new Map(
    rulesRow
      .array()
      .parse(await query(KEY_RULES))
      .map((row) => [idOf(row), row]),
  );
  const keys = new Map<string, ForeignKey>();
  const byParent = new Map<string, ForeignKey[]>();
  for (const row of columnRows) {
    let key = keys.get(idOf(row));
    if (key === undefined) {
      // A key that was dropped between the two queries is taken at its worst.
      const { onDelete = "cascade", onUpdate = "cascade" } = rules.get(idOf(row)) ?? {};
      const [child, parent] = [
        { schema: row.schema, table: row.table },
        { schema: row.parentSchema, table: row.parentTable },
      ];
      key = { child, parent, columns: [], parentColumns: [], onDelete, onUpdate };
      keys.set(idOf(row), key);
      if (byParent.get(tableKey(parent))?.push(key) === undefined) byParent.set(tableKey(parent), [key]);
    }
    key.columns.push(row.column);
    key.parentColumns.push(row.parentColumn);
  }
  return byParent;
}
