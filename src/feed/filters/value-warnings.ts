import type { ColumnSpelling } from "../../model/column-spelling.ts";
import { nearestName } from "../../model/nearest.ts";
import type { ColumnShape } from "../../model/table-shape.ts";
import { wholeLength } from "./decimals.ts";
import type { Comparison } from "./predicate.ts";
import { valueTypeOf } from "./value-types.ts";
import type { Scalar } from "./value-types.ts";

const UUID = /^[\da-f]{8}(?:-?[\da-f]{4}){3}-?[\da-f]{12}$/i;
const INTEGER_BITS: Partial<Record<string, number>> = { tinyint: 8, smallint: 16, mediumint: 24, int: 32, bigint: 64 };

/** Why no value of the column can equal the operand, or be compared with it. Undefined if one can. */
export function explainUnmatchable(
  column: ColumnShape & { readonly spelling: ColumnSpelling },
  operator: Comparison["operator"],
  operand: Scalar,
): string | undefined {
  const isRange = operator !== "$in" && operator !== "$nin";
  if (operand === null && isRange) return "null is in no range.";
  if (operand === null) return column.nullable || column.type === "json" ? undefined : "The column is NOT NULL.";

  const [type, spelling] = [valueTypeOf(column.type), column.spelling];
  const value = type.fromOperand(operand);
  if (value !== undefined && (isRange || canHold(spelling, value, String(operand)))) return undefined;
  if (spelling.labels.length > 0) {
    const nearest = nearestName(String(operand), spelling.labels);
    return `It is no label of that ${spelling.base}. Did you mean ${JSON.stringify(nearest)}?`;
  }
  if (type.name === "bytes" && UUID.test(String(operand))) {
    const base64 = Buffer.from(String(operand).replaceAll("-", ""), "hex").toString("base64");
    return `Its type is ${column.type}, so write the UUID's bytes in base64: "${base64}".`;
  }
  return `Its type is ${column.type}${value === undefined || type.name === "bytes" ? `, which takes ${type.expects}` : ""}.`;
}

/** @param value The operand's canonical text. */
function canHold({ base, size, scale = 0, isUnsigned, labels }: ColumnSpelling, value: string, typed: string): boolean {
  const decimals = Math.max(value.length - wholeLength(value) - 1, 0);
  const bits = INTEGER_BITS[base];
  if (bits) return decimals === 0 && BigInt[isUnsigned ? "asUintN" : "asIntN"](bits, BigInt(value)) === BigInt(value);
  // The catalogue prints a four-byte character in a label as a question mark.
  const isLabel = (label: string): boolean =>
    label === "" || labels.includes(label) || labels.includes(label.replace(/[^\0-\uffff]/gu, "?"));
  switch (base) {
    case "decimal":
      return decimals <= scale;
    case "char":
    case "varchar":
      return Array.from(typed).length <= (size ?? Infinity);
    case "binary":
      return value.length === size;
    case "varbinary":
      return value.length <= (size ?? Infinity);
    case "enum":
      return isLabel(typed);
    case "set":
      return typed.split(",").every(isLabel);
    case "date":
      return value.endsWith("T00:00:00");
    default:
      return true;
  }
}
