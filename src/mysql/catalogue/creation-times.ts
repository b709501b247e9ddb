import type { Capture } from "../../model/capture.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { SourceQuery } from "../source-query.ts";
import { selectByTable } from "./scope.ts";
import { capturedScope } from "./tables.ts";

/** When each captured table was made, or last altered or rebuilt, in seconds. It opens no table, so it is quick. */
export async function readCreationTimes(query: SourceQuery, capture: Capture): Promise<Map<string, number>> {
  const rows = await selectByTable(query, await capturedScope(query, capture), {
    view: "TABLES",
    columns: "UNIX_TIMESTAMP(CREATE_TIME) AS madeAt",
    where: "TABLE_TYPE = 'BASE TABLE'",
  });
  const captured = rows.filter(({ schema, table }) => capture.has(schema, table));
  return new Map(captured.map((row) => [tableKey(row), Number(row.madeAt)]));
}

export interface TableUse {
  readonly hasRows: boolean;
  /** In seconds, or 0 if not since the server last opened the table. */
  readonly writtenAt: number;
  readonly madeAt: number;
}

export async function readTableUse(query: SourceQuery, tables: readonly TableName[]): Promise<Map<string, TableUse>> {
  const columns =
    "TABLE_ROWS AS estimate, UNIX_TIMESTAMP(UPDATE_TIME) AS writtenAt, UNIX_TIMESTAMP(CREATE_TIME) AS madeAt";
  const rows = await selectByTable(query, tables, { view: "TABLES", columns });
  return new Map(
    rows.map((row) => [
      tableKey(row),
      { hasRows: Number(row.estimate) > 0, writtenAt: Number(row.writtenAt), madeAt: Number(row.madeAt) },
    ]),
  );
}
