import { escape } from "mysql2";
import { quoted, sqlName } from "../../mysql/catalogue/table-shape.ts";
import type { ColumnShape, KeyPart, TableShape } from "../../mysql/catalogue/table-shape.ts";
import { SORT_BUFFER_BYTES } from "../../mysql/session-settings.ts";
import { mangled } from "./snapshot-checkpoint.ts";
import { inUtc, zonedBounds } from "./zoned-timestamps.ts";

/** Past this, a list of values outgrows the memory that the server gives to planning a range. */
const LONGEST_LIST = 4096;
const LONGEST_BIT_BYTES = 8;
const MOST_SET_LABELS = 64;
const FLOAT_ERROR = 2 ** -22;
const NOTHING = "FALSE";

const INTEGER = /^-?\d{1,65}$/;
const DECIMAL = /^-?\d{1,65}(?:\.\d{1,30})?$/;
const REAL = /^-?\d+(?:\.\d+)?(?:e-?\d{1,3})?$/;
const TEMPORAL = /^[\d :.-]{8,26}$/;

/** The conditions that a part of the key equals a value, and that it lies past it in the index. */
interface Bounds {
  readonly at: string;
  readonly past: string;
}

/** The queries that walk one table in the order of its key, each starting where the index has the last row read. */
export class Keyset {
  /** For each part of the key, the field of a result that says where a row stands. The table's columns come first. */
  readonly keyFields: readonly number[];
  readonly #shape: TableShape;
  readonly #select: string;
  readonly #order: readonly string[];
  readonly #timeZone: string | undefined;

  /** @param timeZone The zone to compute virtual columns in, if not UTC. A TIMESTAMP is read in UTC all the same. */
  constructor(shape: TableShape, timeZone?: string) {
    this.#timeZone = timeZone;
    const { columns, key } = (this.#shape = shape);
    const fields = columns.map(valueOf);
    this.keyFields = key.map((part) => {
      const standing = standingOf(columns[part.column]!, part);
      return standing === fields[part.column] ? part.column : fields.push(standing) - 1;
    });
    const selected = fields.map((field, i) => (this.#isZoned(columns[i]) ? inUtc(field) : field));
    this.#select = `${selected.join()} FROM ${sqlName(shape)} FORCE INDEX (${quoted(shape.index)})`;
    // No ORDER BY can use an index of prefixes, and the server would sort the rest of the table for every chunk.
    this.#order = shape.isScanOrdered
      ? []
      : key.map((part) => orderOf(columns[part.column]!, part) + (part.descending ? " DESC" : ""));
  }

  /** @param after The key fields of a row. They may come from a checkpoint, so they are not trusted. */
  query(after: readonly Buffer[] | undefined, limit: number, sortBufferBytes = SORT_BUFFER_BYTES): string {
    const { columns, key } = this.#shape;
    if (after && after.length !== key.length) throw mangled();
    const bounds = after ? key.map((part, i) => this.#boundsOf(columns[part.column]!, part, after[i]!)) : [];
    // Spelt out, since the server makes no range of `(a, b) > (1, 2)`.
    const ranges = bounds.map(({ past }, i) => [...bounds.slice(0, i).map(({ at }) => at), past].join(" AND "));
    // It would sort by a leading ENUM that has reached its last label, rather than see that this is constant.
    const order = this.#order.slice(
      Math.max(
        bounds.findIndex(({ past }) => past !== NOTHING),
        0,
      ),
    );
    const zone = this.#timeZone === undefined ? "" : ` SET_VAR(time_zone = ${escape(this.#timeZone)})`;
    const hints = `/*+ SET_VAR(sort_buffer_size = ${sortBufferBytes})${zone} */`;
    return `SELECT ${hints} ${this.#select}${clause("WHERE", ranges, " OR ")}${clause("ORDER BY", order, ", ")} LIMIT ${limit}`;
  }

  #isZoned(column: ColumnShape | undefined): boolean {
    return this.#timeZone !== undefined && column?.type === "timestamp";
  }

  #boundsOf(column: ColumnShape, part: KeyPart, value: Buffer): Bounds {
    const literal = literalOf(column, value);
    // The zero TIMESTAMP is the same in every zone.
    return this.#isZoned(column) && !literal.startsWith("'0000")
      ? zonedBounds(quoted(column.name), literal, part.descending, this.#timeZone!)
      : boundsOf(column, part, literal);
  }
}

const clause = (name: string, items: readonly string[], separator: string): string =>
  items.length === 0 ? "" : ` ${name} ${items.join(separator)}`;

const isReal = ({ type }: Pick<ColumnShape, "type">): boolean => type === "float" || type === "double";

function valueOf({ name, type }: ColumnShape): string {
  // A bare FLOAT prints six digits, and a DOUBLE(M, D) is rounded.
  if (isReal({ type })) return `CAST(${quoted(name)} AS DOUBLE)`;
  // The count tells of an empty label, which leaves no trace at the start of the text.
  return type === "set" ? `CONCAT(BIT_COUNT(${quoted(name)}), ',', ${quoted(name)})` : quoted(name);
}

const indexed = ({ name }: ColumnShape, { prefix }: KeyPart): string =>
  prefix === undefined ? quoted(name) : `LEFT(${quoted(name)}, ${prefix})`;

const isNumbered = ({ type }: ColumnShape): boolean => type === "enum" || type === "set";

function standingOf(column: ColumnShape, part: KeyPart): string {
  if (isNumbered(column)) return `CAST(${quoted(column.name)} AS UNSIGNED)`;
  return part.prefix === undefined ? valueOf(column) : indexed(column, part);
}

/** A sort takes the last label of a full SET for a sign. */
const orderOf = (column: ColumnShape, part: KeyPart): string =>
  column.type === "set" && column.labels === MOST_SET_LABELS ? standingOf(column, part) : indexed(column, part);

function boundsOf(column: ColumnShape, part: KeyPart, literal: string): Bounds {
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
    const downwards = column.charset === "binary" ? `${name} <= ${literal}` : "TRUE";
    return startingAt(onwards, part.descending ? downwards : onwards);
  }
  if (isReal(column) && column.scale !== undefined) {
    // A number is rounded before it is compared with a FLOAT(M, D).
    const slack = 2 * 10 ** -column.scale + Math.abs(Number(literal)) * FLOAT_ERROR;
    const onwards = `${name} ${beyond}= ${Number(literal) + (part.descending ? slack : -slack)}`;
    return startingAt(onwards, onwards);
  }
  return comparing(name);
}

/** An index on an ENUM or a SET is searched for equal values only, so those that lie ahead are listed. */
function numberedBounds({ name, type, labels }: ColumnShape, { descending }: KeyPart, at: number): Bounds | undefined {
  const count = type === "enum" ? labels + 1 : 2 ** labels;
  if (count > LONGEST_LIST) return undefined;
  const ahead = Array.from({ length: count }, (_, i) => i).filter((i) => (descending ? i < at : i > at));
  return { at: `${quoted(name)} = ${at}`, past: ahead.length > 0 ? `${quoted(name)} IN (${ahead.join()})` : NOTHING };
}

function literalOf({ type, charset }: ColumnShape, value: Buffer): string {
  const matching = (pattern: RegExp): string => {
    const text = value.toString("latin1");
    if (!pattern.test(text)) throw mangled();
    return text;
  };
  if (/^(?:(?:tiny|small|medium|big)?int|year|enum|set)$/.test(type)) return String(BigInt(matching(INTEGER)));
  if (/^(?:date|time)/.test(type)) return `'${matching(TEMPORAL)}'`;
  if (type === "decimal") return matching(DECIMAL);
  if (isReal({ type })) return Number(matching(REAL)).toExponential();
  if (type !== "bit") return `_${charset} X'${value.toString("hex")}'`;
  if (value.length > LONGEST_BIT_BYTES) throw mangled();
  return String(BigInt(`0x0${value.toString("hex")}`));
}
