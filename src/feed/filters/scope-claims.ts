import { z } from "zod";
import { formatColumnName, parseColumnName } from "./column-names.ts";
import { checkedBy, parsableBy, whereObject } from "./filter-spec.ts";
import { comparisonsOf } from "./predicate.ts";
import { TableSet, isExclusion, parseTableItem } from "./table-set.ts";
import { isObject, isPlain, parseWhere } from "./where-parser.ts";
import type { Where } from "./where-parser.ts";

/* The claims that say what a token may see. A mistake in a request costs its sender; in a token it would leak. */

/** JSON drops a member that is undefined, so `{ tenant: undefined }` is signed as `{}`. */
const conditions = whereObject.refine((where) => Object.keys(where).length > 0, {
  error: "is empty, and so would show every row. If that is meant, leave it out.",
});

const hasEmptyOperatorList = (value: unknown): boolean =>
  Object.entries(Object(value)).some(([name, held]) =>
    Array.isArray(held) && held.length === 0
      ? name === "$in" || name === "$nin"
      : (Array.isArray(held) || isObject(held)) && hasEmptyOperatorList(held),
  );

export const scopeClaims = {
  tables: z
    .array(parsableBy(parseTableItem))
    .refine((items) => items.length === 0 || !items.every(isExclusion), {
      error: "only leaves tables out. Name those that it opens too.",
    })
    .optional(),
  columns: z.array(parsableBy(parseColumnName)).optional(),
  /** A value that a backend took from its user cannot bring an operator in here. */
  where: conditions
    .refine((where) => Object.values(where).every(isPlain), {
      error: "takes only values and lists of values. Operators go in `filter`.",
    })
    .optional(),
  filter: conditions
    .refine((filter) => !hasEmptyOperatorList(filter), { error: "has an empty $in or $nin." })
    .optional(),
};

/** What a token may see. Here an empty list allows nothing. */
export interface Scope {
  readonly tables: readonly string[];
  readonly columns?: readonly string[];
  readonly where?: Where;
  readonly filter?: Where;
}

/** A condition on one table's column leaves the others open, so the token must name each table that it opens. */
export function checkQualifiedColumns(scope: Partial<Scope>, context: z.RefinementCtx): void {
  if (context.issues.length > 0) return;
  for (const claim of ["columns", "where", "filter"] as const) {
    checkedBy(assertTablesNamed, [claim])({ tables: scope.tables, [claim]: scope[claim] }, context);
  }
}

function assertTablesNamed({ tables = [], columns = [], where = {}, filter = {} }: Partial<Scope>): void {
  const compared = [...parseWhere(where), ...parseWhere(filter)].flatMap(comparisonsOf).map(({ column }) => column);
  const qualified = [...columns.map((text) => parseColumnName(text)), ...compared].filter(({ table }) => table);
  if (qualified.length === 0) return;
  const { names, wildcards } = new TableSet(tables, false);
  const stray = qualified.find(({ table }) => wildcards.length > 0 || !names.has(table!));
  if (stray === undefined) return;
  throw new SyntaxError(`names ${formatColumnName(stray)}, so \`tables\` must name its table, and have no wildcard.`);
}
