import { z } from "zod";
import { ROW_OPS } from "../../model/messages.ts";
import { unknownName } from "../../model/nearest.ts";
import { parseTablePattern, splitList } from "../../model/table-patterns.ts";
import { parseColumnName } from "./column-names.ts";
import { parseTableItem } from "./table-set.ts";
import { parseWhere, readWhere } from "./where-parser.ts";

const MAX = { tables: 256, columns: 4096 } as const;

/** A list as people give it: one text with commas, or several such. An empty one counts as not given. */
export function listOf<T>(item: z.ZodType<T, string>, max: number) {
  return z
    .union([z.string(), z.array(z.string())], { error: "must be a list of names" })
    .transform((given) => [given].flat().flatMap(splitList))
    .pipe(z.array(item).max(max, { error: `may list at most ${max}` }));
}

/** Runs a parser within a schema, and makes an issue of its SyntaxError. */
export const checkedBy =
  <Input, Output>(parse: (input: Input) => Output, path: string[] = []) =>
  (input: Input, context: z.RefinementCtx): Output => {
    try {
      return parse(input);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      context.addIssue({ code: "custom", message: error.message, path, continue: false });
      return z.NEVER;
    }
  };

/** A text that the parser takes. */
export const parsableBy = (parse: (text: string) => unknown): z.ZodString =>
  z.string().superRefine((text, context) => void checkedBy(parse)(text, context));

export const tablePatterns = listOf(parsableBy(parseTablePattern), MAX.tables);

const columnNames = listOf(parsableBy(parseColumnName), MAX.columns);

const op = z
  .string()
  .toLowerCase()
  .pipe(z.enum(ROW_OPS, { error: ({ input }) => unknownName("operation", String(input), ROW_OPS) }));

/** A `where` as JSON. It is kept as it was stated, and a `Filter` parses it again. */
export const whereObject = z
  .unknown()
  .superRefine((where, context) => void checkedBy(parseWhere)(where, context))
  .pipe(z.record(z.string(), z.unknown()));

/** A filter as a request or a named consumer states it. What this gives, it also takes. */
export const filterSpecSchema = z.object({
  tables: listOf(parsableBy(parseTableItem), MAX.tables)
    .optional()
    .describe("Table patterns: `shop.orders,shop.item_*`. `!shop.audit` leaves tables out. Backticks quote odd names."),
  ops: listOf(op, 100).optional().describe("Row operations to keep: `insert,update,delete`."),
  columns: columnNames.optional().describe("Columns to keep: `status,shop.orders.total`. Key columns always stay."),
  changed: columnNames.optional().describe("Of updates, keeps only those that changed one of these columns."),
  where: z
    .unknown()
    .transform(checkedBy(readWhere))
    .pipe(whereObject)
    .optional()
    .describe(
      'JSON: `{"tenant":7,"due":{"$gte":"2027-01-01"}}`. A column takes a value, a list, or `$ne`, `$in`, `$nin`, `$gt`, `$gte`, `$lt` and `$lte`. All must hold, unless they stand in `$or`.',
    ),
  sync: z
    .union([z.boolean(), z.stringbool()], { error: "must be true or false" })
    .transform((given) => given || undefined)
    .optional()
    .describe("For keeping a copy: whatever would leave a table stale reloads it. `from` then defaults to `snapshot`."),
});

export type FilterSpec = z.output<typeof filterSpecSchema>;
