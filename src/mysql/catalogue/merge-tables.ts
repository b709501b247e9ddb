import type { TableName } from "../../model/table-name.ts";
import type { SourceQuery } from "../source-query.ts";
import { sqlName } from "../sql/quoting.ts";
import { SqlTokens } from "../sql/tokens.ts";
import { selectByTable } from "./scope.ts";

/** A table that has no rows of its own, and shows those of its members. */
export interface MergeTable extends TableName {
  /** Undefined if the server will not say, as when one of them is missing. */
  readonly members: readonly TableName[] | undefined;
}

export async function readMergeTables(query: SourceQuery): Promise<MergeTable[]> {
  const found = await selectByTable(query, "all", { view: "TABLES", where: "ENGINE = 'MRG_MYISAM'" });
  const describe = async ({ schema, table }: TableName): Promise<MergeTable> => {
    const [row] = await query(`SHOW CREATE TABLE ${sqlName({ schema, table })}`).catch(() => []);
    return { schema, table, members: row && readUnion(String(row["Create Table"]), schema) };
  };
  return Promise.all(found.map(describe));
}

/** `UNION=(a,other.b)`, among the table's options. */
function readUnion(definition: string, home: string): TableName[] {
  const sql = new SqlTokens(definition, { ansiQuotes: false, backslashEscapes: true, serverVersion: 0 });
  const members: TableName[] = [];
  sql.skipTo("UNION");
  for (sql.skipAll("UNION", "="); sql.accept("(", ",");) {
    const name = sql.take().text;
    members.push(sql.accept(".") ? { schema: name, table: sql.take().text } : { schema: home, table: name });
  }
  return members;
}
