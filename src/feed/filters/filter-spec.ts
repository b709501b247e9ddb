import { z } from "zod";
import { ROW_OPS } from "../../model/messages.ts";
import { unknownName } from "../../model/nearest.ts";
import { parseTablePattern, splitList } from "../../model/table-patterns.ts";
import { MAX_VALUE_BYTES } from "./wire-value.ts";

const MAX = { tables: 256, columns: 4096, conditions: 16, values: 1000 } as const;

/** A list as people give it: one text with commas, or several such. An empty one counts as not given. */
export function listOf<T>(item: z.ZodType<T, string>, max: number) {
  return z
    .union([z.string(), z.array(z.string())], { error: "must be a list of names" })
    .transform((given) => [given].flat().flatMap(splitList))
    .pipe(z.array(item).max(max, { error: `may list at most ${max}` }));
}

/** Lets a parser that throws a SyntaxError check a text. */
export const parsableBy = (parse: (text: string) => unknown): z.ZodString =>
  z.string().superRefine((text, context) => {
    try {
      parse(text);
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      context.addIssue(error.message);
    }
  });

export const tablePatterns = listOf(parsableBy(parseTablePattern), MAX.tables);

const op = z
  .string()
  .toLowerCase()
  .pipe(z.enum(ROW_OPS, { error: ({ input }) => unknownName("operation", String(input), ROW_OPS) }));

const scalar = z
  .union([z.string(), z.number(), z.boolean(), z.null()])
  .refine((value) => typeof value !== "number" || Math.abs(value) <= Number.MAX_SAFE_INTEGER, {
    error: "an integer past 2^53 loses digits as a JSON number, so put it in quotes",
  })
  .refine((value) => Buffer.byteLength(JSON.stringify(value)) <= MAX_VALUE_BYTES, {
    error: `a value may have at most ${MAX_VALUE_BYTES} bytes`,
  });

const conditions = z
  .unknown()
  // A record schema would drop this name in silence, and the filter would let more through.
  .refine((where) => !Object.hasOwn(Object(where), "__proto__"), { error: "cannot filter on a column named __proto__" })
  .pipe(
    z.record(
      z.string(),
      z
        .union([scalar, z.array(scalar)], {
          error: "must be a value or a list of values: only equality and membership are supported",
        })
        .refine((values) => [values].flat().length <= MAX.values, { error: `may list at most ${MAX.values} values` }),
      { error: 'must be a JSON object, such as {"tenant":7,"status":["paid","shipped"]}' },
    ),
  )
  .refine((where) => Object.keys(where).length <= MAX.conditions, {
    error: `may name at most ${MAX.conditions} columns`,
  });

const isObject = (value: unknown): value is object => typeof value === "object" && !!value && !Array.isArray(value);

/** A repeated `where` adds conditions. */
function parseWhere(given: unknown, context: z.RefinementCtx): unknown {
  if (typeof given === "string") return parseJsonText(given, context);
  if (!Array.isArray(given) || given.length === 0 || given.some((text) => typeof text !== "string")) return given;
  const parts = [...new Set<string>(given)].map((text) => parseJsonText(text, context));
  if (!parts.every(isObject)) return parts;
  const entries = parts.flatMap((part) => Object.entries(part));
  const merged = Object.fromEntries(entries);
  if (Object.keys(merged).length < entries.length)
    context.addIssue("names a column twice. List its values in an array");
  return merged;
}

function parseJsonText(given: string, context: z.RefinementCtx): unknown {
  try {
    return given.trim() === "" ? {} : JSON.parse(given);
  } catch {
    context.addIssue('is not JSON. Write it as {"tenant":7,"status":["paid","shipped"]}, URL-encoded');
    return z.NEVER;
  }
}

/** A filter as a request, a named consumer or a token states it. What this gives, it also takes. */
export const filterSpecSchema = z.object({
  tables: tablePatterns.optional().describe("Table patterns: `shop.orders,shop.item_*`. Backticks quote odd names."),
  ops: listOf(op, 100).optional().describe("Row operations to keep: `insert,update,delete`."),
  columns: listOf(z.string(), MAX.columns).optional().describe("Columns to keep. Key columns always stay."),
  where: z
    .unknown()
    .transform(parseWhere)
    .pipe(conditions)
    .optional()
    .describe('JSON: `{"tenant":7,"status":["paid","shipped"]}`. Equality or membership, and all must hold.'),
});

export type FilterSpec = z.output<typeof filterSpecSchema>;
