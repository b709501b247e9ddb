import type { Capture } from "../../model/capture.ts";
import { formatColumnPattern, matchesColumn } from "../../model/column-patterns.ts";
import type { Exclusion } from "../../model/excluded-columns.ts";
import { displayName } from "../../model/table-name.ts";
import { reachesTable } from "../../model/twins.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import { readNamedColumns } from "../../mysql/catalogue/named-columns.ts";
import type { ColumnReading } from "../../mysql/catalogue/named-columns.ts";
import { selectByTable } from "../../mysql/catalogue/scope.ts";
import { capturedScope } from "../../mysql/catalogue/tables.ts";
import { keyColumnKept, keyColumnNamed, missingColumn } from "../../mysql/exclusion-problems.ts";
import type { Finding } from "../../mysql/requirements.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";

/** Whether `--exclude-columns` keeps out what it is meant to. */
export async function inspectExcludedColumns(
  address: SourceAddress,
  query: SourceQuery,
  capture: Capture,
): Promise<{ unmet: Finding[]; warnings: Finding[] }> {
  const { all } = capture.excludedColumns;
  const { tables } = await readNamedColumns(address, capture.excludedColumns);
  const unseen = all.filter((one) => one.isExact && !tables.some(({ exclusion }) => exclusion === one));
  return {
    unmet: tables.flatMap(judgeNamed),
    warnings: [
      ...unseen.map(({ origin }) => ({
        problem: `The account cannot see the table of --exclude-columns ${origin}, so a misspelt table would go unnoticed.`,
      })),
      ...(await inspectWildcards(
        query,
        capture,
        all.filter(({ isExact }) => !isExact),
      )),
    ],
  };
}

function judgeNamed({ exclusion, columns }: ColumnReading["tables"][number]): Finding[] {
  const column = columns?.find(({ name }) => matchesColumn(exclusion, name));
  if (column?.isInKey)
    return [{ problem: keyColumnNamed(exclusion.origin).message, advice: "Take it out of the flag." }];
  if (column !== undefined) return [];
  const advice = "Correct the flag. A feed that has seen the column dropped or its table renamed goes on without that.";
  return [{ problem: missingColumn(exclusion.origin).message, advice }];
}

async function inspectWildcards(query: SourceQuery, capture: Capture, wildcards: Exclusion[]): Promise<Finding[]> {
  if (wildcards.length === 0) return [];
  const selection = { view: "COLUMNS", columns: "COLUMN_NAME AS name, COLUMN_KEY AS role" };
  const columns = await selectByTable(query, await capturedScope(query, capture), selection);
  return wildcards.flatMap((exclusion): Finding[] => {
    const matching = columns.filter(
      (row) => matchesColumn(exclusion, String(row.name)) && reachesTable(exclusion, row),
    );
    const pattern = formatColumnPattern(exclusion);
    if (matching.length === 0) {
      const advice = "It will apply to a column that is added later, and to one that a grant hides.";
      return [{ problem: `No column that the account can see matches --exclude-columns ${pattern}.`, advice }];
    }
    const keys = matching.filter(({ schema, table, role }) => role === "PRI" && capture.has(schema, table));
    return keys.map((row) => ({ problem: keyColumnKept(pattern, `${displayName(row)}.${String(row.name)}`) }));
  });
}
