import { tableKey } from "../../model/table-name.ts";
import { Grants } from "../grants.ts";
import type { SourceQuery } from "../source-query.ts";
import { readTableUse } from "./creation-times.ts";
import { folded } from "./scope.ts";

/**
 * The InnoDB tables that have become empty since a time with no write, and when, by `tableKey`. TRUNCATE sets a table's
 * stored statistics to zero and forgets when it was last written, whereas DELETE is a write.
 */
export async function readEmptiedTables(query: SourceQuery, since: number): Promise<Map<string, number>> {
  if (!(await Grants.read(query)).sees("mysql", "innodb_table_stats")) return new Map();
  const rows = await query(
    `SELECT ${folded("database_name")} AS \`schema\`, ${folded("table_name")} AS name, UNIX_TIMESTAMP(last_update) AS at
     FROM mysql.innodb_table_stats WHERE n_rows = 0 AND last_update >= FROM_UNIXTIME(${since})`,
  );
  const empty = rows.map(({ schema, name, at }) => ({ schema: String(schema), table: String(name), at: Number(at) }));
  const use = await readTableUse(query, empty);
  const unwritten = empty.filter((table) => {
    const { writtenAt, madeAt = Infinity } = use.get(tableKey(table)) ?? {};
    // A rebuild does both too.
    return writtenAt === 0 && table.at > madeAt;
  });
  return new Map(unwritten.map((table) => [tableKey(table), table.at]));
}
