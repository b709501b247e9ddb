import type { Capture } from "../../model/capture.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { shortDigest } from "../../model/short-digest.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { TableRecord, TableShape } from "../../model/table-shape.ts";
import { withoutWidth } from "../../model/table-shape.ts";
import { Grants } from "../grants.ts";
import type { SourceQuery } from "../source-query.ts";
import { digestCatalogued, withoutCharsets } from "../sql/expression.ts";
import { readAtMoment } from "./reading.ts";
import type { Moment } from "./reading.ts";
import { selectByTable } from "./scope.ts";
import type { TableScope } from "./scope.ts";
import { capturedScope, describeTables } from "./tables.ts";
import type { ColumnDescription, TableDescription } from "./tables.ts";

type CataloguedTable = TableShape &
  Pick<TableDescription, "keyIndex" | "autoIncrement"> &
  Pick<TableRecord, "defaultsToText" | "digest" | "expressions">;

/**
 * For a table that is granted only column by column: whether the account sees all the columns that a change would have,
 * and a digest of them all, seen or not. Undefined if the server does not list them.
 */
export type PartialGrantTest = (table: TableShape) => Promise<{ isSeenEnough: boolean; digest: number } | undefined>;

export interface Shapes {
  /** Without those that do not exist, and those of which the account may not see every column that counts. */
  readonly tables: readonly CataloguedTable[];
  /** Those that are granted column by column. */
  readonly listed: readonly (TableName & { readonly digest: number })[];
}

export type ShapeReading = Shapes & Moment;

/** @param after What the reading must reflect: the log's GTID set, as a rule. */
export function readCapturedShapes(
  query: SourceQuery,
  capture: Capture,
  after?: GtidSet,
  testPartialGrant?: PartialGrantTest,
): Promise<ShapeReading> {
  return readAtMoment(query, after, async () => {
    const { tables, listed } = await readShapes(query, await capturedScope(query, capture), testPartialGrant);
    const isCaptured = ({ schema, table }: TableName): boolean => capture.has(schema, table);
    return { tables: tables.filter(isCaptured), listed: listed.filter(isCaptured) };
  });
}

/** Its cost does not depend on how many other tables there are. Names are spelled as in the binary log. */
export function readTableShapes(
  query: SourceQuery,
  tables: readonly TableName[],
  after?: GtidSet,
  testPartialGrant?: PartialGrantTest,
): Promise<ShapeReading> {
  return readAtMoment(query, after, () => readShapes(query, tables, testPartialGrant));
}

async function readShapes(query: SourceQuery, scope: TableScope, testPartialGrant?: PartialGrantTest): Promise<Shapes> {
  const grants = await Grants.read(query);
  const seen: TableDescription[] = [];
  const listed: Shapes["listed"][number][] = [];
  for (const table of await describeTables(query, scope)) {
    const isGranted = grants.sees(table.schema, table.table);
    const partial = isGranted ? undefined : await testPartialGrant?.(table);
    if (partial) listed.push({ schema: table.schema, table: table.table, digest: partial.digest });
    if (isGranted || partial?.isSeenEnough) seen.push(table);
  }
  const binary = await selectByTable(query, scope, { view: "TABLES", where: "TABLE_COLLATION = 'binary'" });
  const binaryKeys = new Set(binary.map(tableKey));
  const tables = seen.map(({ columns, ...table }) => ({
    ...table,
    // A grant on one more column would look like a new column.
    digest: grants.sees(table.schema, table.table) ? digestOf(table.key, columns) : undefined,
    expressions: expressionsOf(columns),
    defaultsToText: !binaryKeys.has(tableKey(table)),
    columns: columns.map(({ name, type, nullable }) => ({ name, type, nullable })),
  }));
  return { tables, listed };
}

function expressionsOf(columns: readonly ColumnDescription[]): TableRecord["expressions"] {
  const generated = columns.filter(({ generatedAs }) => generatedAs !== "");
  return generated.length === 0
    ? undefined
    : generated.map(({ name, generatedAs }) => [name, digestCatalogued(generatedAs)]);
}

/** It is the same after an index, a comment or a rebuild, and on a replica of another version. */
function digestOf(key: TableShape["key"], columns: readonly ColumnDescription[]): number {
  const described = columns.map(({ name, type, nullable }) => [name, withoutWidth(type), nullable]);
  const expressions = columns.flatMap(({ name, generatedAs }) =>
    generatedAs === "" ? [] : [name, withoutCharsets(generatedAs)],
  );
  return shortDigest([key?.toSorted(), described, expressions.length > 0 ? expressions : undefined]);
}
