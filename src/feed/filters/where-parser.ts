import { unknownName } from "../../model/nearest.ts";
import { formatColumnName, parseColumnName } from "./column-names.ts";
import type { ColumnName } from "./column-names.ts";
import { parseDecimal } from "./decimals.ts";
import { Comparison, comparisonsOf } from "./predicate.ts";
import type { Predicate } from "./predicate.ts";
import { MAX_VALUE_BYTES } from "./value-types.ts";
import type { Scalar } from "./value-types.ts";

/* Every function here throws a SyntaxError, with a message for the person who wrote the filter. */

export type Where = Readonly<Record<string, unknown>>;

const MAX = { columns: 16, comparisons: 256, values: 1000, depth: 8 } as const;
const EXAMPLE = '{"tenant":7,"status":["paid","shipped"]}';

const OPERATORS = new Map<string, Comparison["operator"]>([
  ["$eq", "$in"],
  ["$ne", "$nin"],
  ...(["$in", "$nin", "$gt", "$gte", "$lt", "$lte"] as const).map((name) => [name, name] as const),
]);

/** A string, with the colon that makes it a name, or a number. */
const JSON_TOKEN = /"(?:[^"\\]|\\.)*"\s*:?|-?\d[\d.eE+-]*/g;

export const isObject = (value: unknown): value is Where =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** Whether a member of a `where` is a column with a value or a list of values. */
export const isPlain = (held: unknown): boolean => [held].flat().every((item) => !isObject(item));

/** The conditions that must all hold. */
export function parseWhere(where: unknown, foldsNames = false): Predicate[] {
  if (!isObject(where)) throw new SyntaxError(`must be a JSON object, such as ${EXAMPLE}`);
  const conditions = parseMembers(where, 0, foldsNames);
  const comparisons = conditions.flatMap(comparisonsOf);
  const columns = new Set(comparisons.map(({ column }) => formatColumnName(column)));
  if (columns.size > MAX.columns) throw new SyntaxError(`may name at most ${MAX.columns} columns`);
  if (comparisons.length > MAX.comparisons) throw new SyntaxError(`may have at most ${MAX.comparisons} comparisons`);
  return conditions;
}

function parseMembers(where: Where, depth: number, foldsNames: boolean): Predicate[] {
  if (depth > MAX.depth) throw new SyntaxError(`may nest $or and $and at most ${MAX.depth} deep`);
  return Object.entries(where).flatMap(([name, held]): Predicate[] => {
    if (name === "$and" || name === "$or") {
      const branches = branchesOf(name, held).map((branch) => parseMembers(branch, depth + 1, foldsNames));
      if (name === "$and") return branches.flat();
      return [{ operator: "$or", parts: branches.map((parts) => ({ operator: "$and", parts })) }];
    }
    if (OPERATORS.has(name)) throw new SyntaxError(`${name} belongs under a column, as in {"total":{"${name}":…}}`);
    if (name.startsWith("$") && !isPlain(held)) throw new SyntaxError(unknownName("operator", name, ["$or", "$and"]));
    // Copying the object would drop this name in silence, and the filter would let more through.
    if (name === "__proto__") throw new SyntaxError("cannot filter on a column named __proto__");
    return parseComparisons(parseColumnName(name, foldsNames), held);
  });
}

function branchesOf(operator: string, held: unknown): Where[] {
  const isBranch = (item: unknown): boolean => isObject(item) && Object.keys(item).length > 0;
  if (Array.isArray(held) && held.length > 0 && held.every(isBranch)) return held;
  throw new SyntaxError(`${operator} takes a list of one or more objects, none of them empty`);
}

function parseComparisons(column: ColumnName, held: unknown): Comparison[] {
  if (!isObject(held)) return [new Comparison(column, "$in", parseOperands(Array.isArray(held) ? held : [held]))];
  if (Object.keys(held).length === 0) throw new SyntaxError(`has an empty object for ${formatColumnName(column)}`);
  return Object.entries(held).map(([name, operand]) => {
    const operator = OPERATORS.get(name);
    if (operator === undefined) throw new SyntaxError(unknownName("operator", name, [...OPERATORS.keys()]));
    const takesList = name === "$in" || name === "$nin";
    if (takesList !== Array.isArray(operand))
      throw new SyntaxError(`${name} takes ${takesList ? "a list" : "one value"}`);
    return new Comparison(column, operator, parseOperands([operand].flat()));
  });
}

function parseOperands(operands: readonly unknown[]): Scalar[] {
  if (operands.length > MAX.values) throw new SyntaxError(`may list at most ${MAX.values} values`);
  return operands.map((operand) => {
    if (operand === null || typeof operand === "boolean") return operand;
    if (typeof operand === "number") {
      if (Math.abs(operand) <= Number.MAX_SAFE_INTEGER) return operand;
      throw new SyntaxError("an integer past 2^53 loses digits as a JSON number, so put it in quotes");
    }
    if (typeof operand !== "string") throw new SyntaxError("a value must be text, a number, a boolean or null");
    if (Buffer.byteLength(JSON.stringify(operand)) <= MAX_VALUE_BYTES) return operand;
    throw new SyntaxError(`a value may have at most ${MAX_VALUE_BYTES} bytes`);
  });
}

/** Turns the text of a `where` into JSON. Several texts add their conditions up. Anything else is left as it is. */
export function readWhere(given: unknown): unknown {
  const texts = [given].flat();
  if (texts.length === 0 || !texts.every((text) => typeof text === "string")) return given;
  const parts = [...new Set(texts)].map(readJson);
  if (!parts.every(isObject)) return parts;
  const members = parts.flatMap((part) => Object.entries(part));
  const plainNames = members.filter(([, held]) => isPlain(held)).map(([name]) => name);
  if (new Set(plainNames).size < plainNames.length) throw namedTwice();
  const merged = Object.fromEntries(members);
  if (Object.keys(merged).length === members.length) return merged;
  return { $and: parts.filter((part) => Object.keys(part).length > 0) };
}

const namedTwice = (): SyntaxError =>
  new SyntaxError("names a column twice. List its values in an array, or join the conditions with $and");

/** `JSON.parse` alone would round a long fraction, and keep only the last of two members with one name. */
function readJson(text: string): unknown {
  if (text.trim() === "") return {};
  let parsed: unknown;
  try {
    JSON.parse(text);
    parsed = JSON.parse(text.replace(JSON_TOKEN, (token) => (isRoundedFraction(token) ? `"${token}"` : token)));
  } catch {
    throw new SyntaxError(`is not JSON. Write it as ${EXAMPLE}, URL-encoded`);
  }
  if (countNames(text) !== countNames(JSON.stringify(parsed))) throw namedTwice();
  return parsed;
}

const countNames = (json: string): number => json.match(JSON_TOKEN)?.filter((token) => token.endsWith(":")).length ?? 0;

function isRoundedFraction(token: string): boolean {
  const exact = parseDecimal(token);
  return exact?.includes(".") === true && exact !== parseDecimal(String(Number(token)));
}
