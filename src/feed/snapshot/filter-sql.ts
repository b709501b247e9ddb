import type { ColumnStructure } from "../../mysql/catalogue/table-structure.ts";
import { quoted } from "../../mysql/sql/quoting.ts";
import { Comparison, typeIn } from "../filters/predicate.ts";
import type { Predicate, RangeOperator } from "../filters/predicate.ts";
import type { RowShape } from "../filters/row-shape.ts";
import { NULL } from "../filters/value-types.ts";
import type { ValueType } from "../filters/value-types.ts";
import { bytesLiteral, literalFor, realBounds } from "./sql-values.ts";
import { zonedBounds } from "./zoned-timestamps.ts";

export const [ALWAYS, NEVER] = ["TRUE", "FALSE"];

const SIGNS = { $gt: ">", $gte: ">=", $lt: "<", $lte: "<=" } as const;
/** These sort by code point, but may first pad with spaces. */
const CODE_POINT_COLLATION = /^utf8(?:mb[34])?(?:_0900)?_bin$/;

export interface SqlTable {
  readonly shape: RowShape;
  readonly columns: readonly ColumnStructure[];
  /** The zone that the query runs in, if not UTC. */
  readonly timeZone: string | undefined;
}

function join(operator: "AND" | "OR", conditions: readonly string[]): string {
  const [neutral, decisive] = operator === "AND" ? [ALWAYS, NEVER] : [NEVER, ALWAYS];
  if (conditions.includes(decisive)) return decisive;
  const rest = conditions.filter((condition) => condition !== neutral);
  return rest.length > 1 ? `(${rest.join(` ${operator} `)})` : (rest[0] ?? neutral);
}

export const allOf = (conditions: readonly string[]): string => join("AND", conditions);
export const anyOf = (conditions: readonly string[]): string => join("OR", conditions);

/** SQL that selects at least the rows that pass the predicate, in a form that an index can serve. TRUE is always safe. */
export function toSql(predicate: Predicate, table: SqlTable): string {
  if (!(predicate instanceof Comparison)) {
    return (predicate.operator === "$and" ? allOf : anyOf)(predicate.parts.map((part) => toSql(part, table)));
  }
  const type = typeIn(table.shape, predicate);
  if (type === undefined) return NEVER;
  // The document `null` looks like NULL in a message.
  if (type.name === "json") return ALWAYS;
  const column = new SqlColumn(
    table.columns.find(({ name }) => name === predicate.column.name)!,
    type,
    table.timeZone,
  );
  const { operator } = predicate;
  const given = predicate.valuesAs(type);
  const values = [...given].filter((value) => value !== NULL);
  if (operator === "$in") return anyOf([column.among(values), given.has(NULL) ? `${column.sql} IS NULL` : NEVER]);
  if (operator !== "$nin") return values[0] === undefined ? NEVER : column.beyond(operator, values[0]);
  if (given.has(NULL)) return allOf([column.notAmong(values), `${column.sql} IS NOT NULL`]);
  return anyOf([column.notAmong(values), `${column.sql} IS NULL`]);
}

/** Conditions on one column, for canonical values that are not null. */
class SqlColumn {
  readonly sql: string;
  readonly #column: ColumnStructure;
  readonly #type: ValueType;
  /** Set for a TIMESTAMP that compares as local time. */
  readonly #timeZone: string | undefined;

  constructor(column: ColumnStructure, type: ValueType, timeZone: string | undefined) {
    this.sql = quoted(column.name);
    this.#column = column;
    this.#type = type;
    this.#timeZone = column.type === "timestamp" ? timeZone : undefined;
  }

  among(values: readonly string[]): string {
    if (this.#type.name === "real" || this.#timeZone) {
      return anyOf(values.map((value) => allOf([this.beyond("$gte", value), this.beyond("$lte", value)])));
    }
    const literals = values.map((value) => literalFor(this.#column, this.#type, value)?.sql);
    if (literals.includes(undefined)) return ALWAYS;
    // IN would compare times as text.
    if (this.#type.name === "time") return anyOf(literals.map((literal) => `${this.sql} = ${literal}`));
    return literals.length === 0 ? NEVER : `${this.sql} IN (${literals.join()})`;
  }

  notAmong(values: readonly string[]): string {
    const asText = this.#asUtf8();
    const literals = values.flatMap((value) => {
      if (asText) return bytesLiteral(value);
      const literal = literalFor(this.#column, this.#type, value);
      return literal?.isExact && !this.#timeZone ? literal.sql : [];
    });
    if (this.#type.name === "time") return allOf(literals.map((literal) => `${this.sql} <> ${literal}`));
    return literals.length === 0 ? ALWAYS : `${asText ?? this.sql} NOT IN (${literals.join()})`;
  }

  beyond(operator: RangeOperator, value: string): string {
    const isLowerBound = operator.startsWith("$g");
    const inclusive = `${this.sql} ${isLowerBound ? ">=" : "<="}`;
    if (this.#type.name === "text") return this.#beyondText(operator, value);
    if (this.#type.name === "real") {
      const bound = realBounds(this.#column, Number(value))[isLowerBound ? 0 : 1];
      return Number.isFinite(bound) ? `${inclusive} ${bound.toExponential()}` : ALWAYS;
    }
    const literal = literalFor(this.#column, this.#type, value);
    if (literal === undefined) return ALWAYS;
    if (this.#timeZone) {
      const { at, past } = zonedBounds(this.sql, literal.sql, !isLowerBound, this.#timeZone);
      return anyOf([at, past]);
    }
    const isStrict = literal.isExact && this.#type.name !== "bytes";
    return isStrict ? `${this.sql} ${SIGNS[operator]} ${literal.sql}` : `${inclusive} ${literal.sql}`;
  }

  /** Few collations sort by code point, so few indexes serve a range of text. */
  #beyondText(operator: RangeOperator, value: string): string {
    const asText = this.#asUtf8();
    // A message has U+FFFD for a stored surrogate, which sorts otherwise against characters from there on.
    if (asText === undefined || /[\xed-\xff]/.test(value)) return ALWAYS;
    const exact = `${asText} ${SIGNS[operator]} ${bytesLiteral(value)}`;
    const { type, collation } = this.#column;
    if (type === "enum" || !CODE_POINT_COLLATION.test(collation) || !/^[ -~]*[!-~]$/.test(value)) return exact;
    // With padding "b\n" sorts before "b", so a lower bound starts at "a~".
    const justBefore = `${value.slice(0, -1)}${String.fromCharCode(value.charCodeAt(value.length - 1) - 1)}~`;
    const [sign, bound] = operator.startsWith("$g") ? [">=", justBefore] : ["<=", value];
    return allOf([exact, `${this.sql} ${sign} ${literalFor(this.#column, this.#type, bound)!.sql}`]);
  }

  /** A text column's bytes as a message has them. */
  #asUtf8(): string | undefined {
    const { charset, collation } = this.#column;
    // The server's own conversion from this collation depends on the character before.
    const isFaithful = this.#type.name === "text" && charset !== "binary" && collation !== "latin2_czech_cs";
    return isFaithful ? `CAST(CONVERT(${this.sql} USING utf8mb4) AS BINARY)` : undefined;
  }
}
