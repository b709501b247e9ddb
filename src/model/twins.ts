import type { TableName } from "./table-name.ts";
import { covers, isExact, overlaps, tableNamed } from "./table-patterns.ts";
import type { TablePattern } from "./table-patterns.ts";

const LONGEST_NAME = 64;
/**
 * A twin is the copy of a table that an online migration makes. pt-online-schema-change adds underscores until the name
 * is free, and gh-ost may put a time before `_del`.
 */
const TWIN = /^_(.+?)(?:_\d{14})?_(?:new|old|gho|del)$/su;
/** What may be left of the ending, where the name was cut short to fit. */
const CUT_ENDING = /(?:_\d{14})?(?:_(?:new?|old?|n|o|gho|del)?)?$/u;

/** Whether the pattern is for this table, or for one of which this is the twin in an online migration. */
export function reachesTable(pattern: TablePattern, { schema, table }: TableName): boolean {
  if (covers(pattern, tableNamed(schema, table))) return true;
  if (!table.startsWith("_")) return false;
  const isCut = Array.from(table).length >= LONGEST_NAME;
  let original = isCut ? table.slice(1).replace(CUT_ENDING, "") : TWIN.exec(table)?.[1];
  for (; original !== undefined; original = original.startsWith("_") ? original.slice(1) : undefined) {
    if (covers(pattern, tableNamed(schema, original))) return true;
    if (isCut && isExact(pattern) && overlaps(pattern, { schema: [schema], table: [original, ""] })) return true;
  }
  return false;
}

/** Whether leaving out one pattern leaves out all that another matches. A twin holds its table's rows, so it goes too. */
export const leavesOut = (excluded: TablePattern, pattern: TablePattern): boolean =>
  isExact(pattern)
    ? reachesTable(excluded, { schema: pattern.schema[0]!, table: pattern.table[0]! })
    : covers(excluded, pattern);
