import type { ColumnStructure, KeyPart } from "../../mysql/catalogue/table-structure.ts";
import { isReal, selectedValueOf, timeZoneHint, valueOf } from "../../mysql/rows/selection.ts";
import { SORT_BUFFER_BYTES } from "../../mysql/session-settings.ts";
import { quoted, sqlName } from "../../mysql/sql/quoting.ts";
import { mangled } from "../sealed-checkpoint.ts";
import type { KeyField } from "./chunk.ts";
import { ALWAYS, NEVER, allOf, anyOf } from "./filter-sql.ts";
import { realBounds } from "./sql-values.ts";
import type { Walk } from "./walk.ts";
import { zonedBounds } from "./zoned-timestamps.ts";

/** Past this, a list of values outgrows the memory that the server gives to planning a range. */
const LONGEST_LIST = 4096;
const LONGEST_BIT_BYTES = 8;
const MOST_SET_LABELS = 64;
/** About the most rows that one query passes over. */
const MOST_SKIPPED_ROWS = 200_000;

const INTEGER = /^-?\d{1,65}$/;
const DECIMAL = /^-?\d{1,65}(?:\.\d{1,30})?$/;
const REAL = /^-?\d+(?:\.\d+)?(?:e-?\d{1,3})?$/;
const MOMENT = /^\d{4}-(?:0\d|1[0-2])-(?:[0-2]\d|3[01])(?: (?:[01]\d|2[0-3]):[0-5]\d:[0-5]\d(?:\.\d{1,6})?)?$/;
const TIME = /^-?[0-8]?\d\d:[0-5]\d:[0-5]\d(?:\.\d{1,6})?$/;

/** The conditions that a part of the key equals a value, and that it lies past it in the index. */
interface Bounds {
  readonly at: string;
  readonly past: string;
}

/** The queries of one walk through a table, each starting where the index has the last row read. */
export class Keyset {
  /** For each part of the order, the field of a result that says where a row stands. The table's columns come first. */
  readonly keyFields: readonly number[];
  readonly #walk: Walk;
  readonly #select: string;
  readonly #order: readonly string[];

  constructor(walk: Walk) {
    const { structure, order, indexes } = (this.#walk = walk);
    const { columns } = structure;
    const fields = columns.map(valueOf);
    this.keyFields = order.map((part) => {
      const standing = standingOf(columns[part.column]!, part);
      return standing === fields[part.column] ? part.column : fields.push(standing) - 1;
    });
    const selected = fields.map((field, i) =>
      i < columns.length ? selectedValueOf(columns[i]!, walk.timeZone) : field,
    );
    this.#select = `${selected.join()} FROM ${sqlName(structure)} FORCE INDEX (${indexes.map(quoted).join()})`;
    // No ORDER BY can use an index of prefixes, and the server would sort the rest of the table for every chunk.
    this.#order = structure.isScanOrdered
      ? []
      : order.map((part) => orderOf(columns[part.column]!, part) + (part.descending ? " DESC" : ""));
  }

  /** @param after The key fields of a row. They may come from a checkpoint, so they are not trusted. */
  query(after: readonly KeyField[] | undefined, limit: number, sortBufferBytes = SORT_BUFFER_BYTES): string {
    const { structure, order: parts, conditions, timeZone } = this.#walk;
    if (after && after.length !== parts.length) throw mangled();
    const bounds = after
      ? parts.map((part, i) => this.#boundsOf(structure.columns[part.column]!, part, after[i]!))
      : [];
    // Spelt out, since the server makes no range of `(a, b) > (1, 2)`.
    const ranges = bounds.map(({ past }, i) => [...bounds.slice(0, i).map(({ at }) => at), past].join(" AND "));
    // It would sort by a leading ENUM that has reached its last label, rather than see that this is constant.
    const order = this.#order.slice(
      Math.max(
        bounds.findIndex(({ past }) => past !== NEVER),
        0,
      ),
    );
    // A few rows that fail the filter come all the same, and so fill the limit. One query could else run for minutes.
    const sampled = anyOf([conditions.other, `RAND() < ${limit / MOST_SKIPPED_ROWS}`]);
    const where = allOf([conditions.indexed, after ? anyOf(ranges) : ALWAYS, sampled]);
    const hints = `/*+ SET_VAR(sort_buffer_size = ${sortBufferBytes})${timeZoneHint(timeZone)} */`;
    const orderBy = order.length === 0 ? "" : ` ORDER BY ${order.join(", ")}`;
    return `SELECT ${hints} ${this.#select} WHERE ${where}${orderBy} LIMIT ${limit}`;
  }

  /** A TIMESTAMP is read in UTC, whatever zone the query runs in. */
  #isZoned(column: ColumnStructure): boolean {
    return this.#walk.timeZone !== undefined && column.type === "timestamp";
  }

  /** NULL sorts first. */
  #boundsOf(column: ColumnStructure, part: KeyPart, value: KeyField): Bounds {
    const name = quoted(column.name);
    if (value === null && !column.isNullable) throw mangled();
    if (value === null) return { at: `${name} IS NULL`, past: part.descending ? NEVER : `${name} IS NOT NULL` };
    const literal = literalOf(column, value);
    // The zero TIMESTAMP is the same in every zone.
    const { at, past } =
      this.#isZoned(column) && !literal.startsWith("'0000")
        ? zonedBounds(name, literal, part.descending, this.#walk.timeZone!)
        : boundsOf(column, part, literal);
    return { at, past: part.descending && column.isNullable ? anyOf([past, `${name} IS NULL`]) : past };
  }
}

const indexed = ({ name }: ColumnStructure, { prefix }: KeyPart): string =>
  prefix === undefined ? quoted(name) : `LEFT(${quoted(name)}, ${prefix})`;

const isNumbered = ({ type }: ColumnStructure): boolean => type === "enum" || type === "set";

function standingOf(column: ColumnStructure, part: KeyPart): string {
  if (isNumbered(column)) return `CAST(${quoted(column.name)} AS UNSIGNED)`;
  return part.prefix === undefined ? valueOf(column) : indexed(column, part);
}

/** A sort takes the last label of a full SET for a sign. */
const orderOf = (column: ColumnStructure, part: KeyPart): string =>
  column.type === "set" && column.labels === MOST_SET_LABELS ? standingOf(column, part) : indexed(column, part);

function boundsOf(column: ColumnStructure, part: KeyPart, literal: string): Bounds {
  const [name, beyond] = [quoted(column.name), part.descending ? "<" : ">"];
  const comparing = (left: string): Bounds => ({ at: `${left} = ${literal}`, past: `${left} ${beyond} ${literal}` });
  // The server makes no range of an expression, so a looser condition on the column says where to start.
  const startingAt = (at: string, past: string): Bounds => {
    const exact = comparing(standingOf(column, part));
    return { at: `${exact.at} AND ${at}`, past: `${exact.past} AND ${past}` };
  };
  if (isNumbered(column)) return numberedBounds(column, part, Number(literal)) ?? comparing(standingOf(column, part));
  if (part.prefix !== undefined) {
    // Where text is padded with spaces, "a\n" sorts before "a".
    const onwards = `(${name} >= ${literal} OR ${name} >= CONCAT(${literal}, REPEAT(CHAR(0 USING ascii), 64)))`;
    // Text has no such bound from above: "ab" may sort before "aB", and "abc" after it.
    const downwards = column.charset === "binary" ? `${name} <= ${literal}` : ALWAYS;
    return startingAt(onwards, part.descending ? downwards : onwards);
  }
  if (isReal(column) && column.scale !== undefined) {
    // A number is rounded before it is compared with a FLOAT(M, D).
    const onwards = `${name} ${beyond}= ${realBounds(column, Number(literal))[part.descending ? 1 : 0]}`;
    return startingAt(onwards, onwards);
  }
  return comparing(name);
}

/** An index on an ENUM or a SET is searched for equal values only, so those that lie ahead are listed. */
function numberedBounds(
  { name, type, labels }: ColumnStructure,
  { descending }: KeyPart,
  at: number,
): Bounds | undefined {
  const count = type === "enum" ? labels + 1 : 2 ** labels;
  if (count > LONGEST_LIST) return undefined;
  const ahead = Array.from({ length: count }, (_, i) => i).filter((i) => (descending ? i < at : i > at));
  return { at: `${quoted(name)} = ${at}`, past: ahead.length > 0 ? `${quoted(name)} IN (${ahead.join()})` : NEVER };
}

function literalOf({ type, charset }: ColumnStructure, value: Buffer): string {
  const matching = (pattern: RegExp): string => {
    const text = value.toString("latin1");
    if (!pattern.test(text)) throw mangled();
    return text;
  };
  if (/^(?:(?:tiny|small|medium|big)?int|year|enum|set)$/.test(type)) return String(BigInt(matching(INTEGER)));
  if (/^(?:date|time)/.test(type)) return `'${matching(type === "time" ? TIME : MOMENT)}'`;
  if (type === "decimal") return matching(DECIMAL);
  if (isReal({ type })) {
    if (!Number.isFinite(Number(matching(REAL)))) throw mangled();
    return Number(matching(REAL)).toExponential();
  }
  if (type !== "bit") return `_${charset} X'${value.toString("hex")}'`;
  if (value.length > LONGEST_BIT_BYTES) throw mangled();
  return String(BigInt(`0x0${value.toString("hex")}`));
}
