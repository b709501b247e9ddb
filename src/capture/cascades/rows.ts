import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import type { ChangeSink } from "../../model/layout/change-sink.ts";
import { skipValue } from "../../model/layout/json-scan.ts";
import { Doubt } from "./doubt.ts";
import type { TablePlan } from "./plan.ts";

/**
 * The JSON of each of a plan's columns, exactly as the feed has it. Here each character of a string stands for one byte,
 * so nothing is decoded on the way through the store.
 */
export type Row = readonly string[];

export const NULL = "null";
const MOST_BYTES = 32 << 20;
const KEPT_BYTES = 1 << 20;

export const toBytes = (text: string): string => Buffer.from(text).toString("latin1");
export const fromBytes = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

const memberOf = (column: string): string => toBytes(`${JSON.stringify(column)}:`);
const headOf = (op: string, { name }: TablePlan): string =>
  toBytes(`${JSON.stringify({ op, schema: name.schema, table: name.table }).slice(0, -1)},"key":`);

/** Holds the changes of one event, as the encoder wrote them, until they have been looked at. */
export class HeldChanges implements ChangeSink {
  out = new ByteWriter();
  /** Where each begins. */
  readonly starts: number[] = [];

  beginChange(): void {
    this.starts.push(this.out.length);
  }

  clear(): void {
    if (this.out.bytes.length > KEPT_BYTES) this.out = new ByteWriter();
    this.out.length = 0;
    this.starts.length = 0;
  }

  text(): string {
    if (this.out.length > MOST_BYTES) throw new Doubt("row_too_large");
    return this.out.bytes.toString("latin1", 0, this.out.length);
  }

  copyTo(sink: ChangeSink, change: number): void {
    sink.beginChange();
    sink.out.copy(this.out.bytes, this.starts[change], this.starts[change + 1] ?? this.out.length);
  }
}

/** Takes the rows out of one table's changes. */
export class ChangeReader {
  /** Of the change that was read last. */
  before: Row | undefined;
  after: Row | undefined;
  /** The three operations have names of one length. */
  readonly #headLength: number;
  /** For each member of an image, the length of what precedes its value, and whether the plan keeps it. */
  readonly #members: readonly { length: number; isKept: boolean }[];
  #at = 0;

  /**
   * @param columns Those that the changes have.
   * @throws Doubt if the table is not the one that was planned.
   */
  constructor(plan: TablePlan, columns: readonly string[], key: readonly string[]) {
    const kept = plan.isStored && plan.isCaptured ? columns : columns.filter((name) => plan.columns.includes(name));
    const hasKey = !plan.isStored || key.join("\0") === plan.key.map((column) => plan.columns[column]).join("\0");
    if (!hasKey || kept.join("\0") !== plan.columns.join("\0")) throw new Doubt("redefined");
    this.#headLength = headOf("insert", plan).length;
    this.#members = columns.map((name) => ({ length: 1 + memberOf(name).length, isKept: kept.includes(name) }));
  }

  /** @param text What `changes.text()` gave. */
  read({ out, starts }: HeldChanges, text: string, change: number): void {
    const { bytes } = out;
    this.#at = skipValue(bytes, starts[change]! + this.#headLength);
    this.before = this.#readImage(bytes, text, ',"before":');
    this.after = this.#readImage(bytes, text, ',"after":');
  }

  #readImage(bytes: Buffer, text: string, opening: string): Row | undefined {
    if (!text.startsWith(opening, this.#at)) return undefined;
    const row: string[] = [];
    let at = this.#at + opening.length;
    for (const { length, isKept } of this.#members) {
      const start = at + length;
      at = skipValue(bytes, start);
      if (isKept) row.push(text.slice(start, at));
    }
    this.#at = at + 1;
    return row;
  }
}

/** Writes one table's changes from its rows, byte for byte as the encoder would. */
export class ChangeWriter {
  readonly #heads: Record<"insert" | "update" | "delete", string>;
  readonly #members: readonly string[];
  readonly #key: readonly number[];
  readonly #all: readonly number[];

  constructor(plan: TablePlan) {
    this.#heads = { insert: headOf("insert", plan), update: headOf("update", plan), delete: headOf("delete", plan) };
    this.#members = plan.columns.map(memberOf);
    this.#key = plan.key;
    this.#all = plan.columns.map((_, column) => column);
  }

  /** A row whose key changes is deleted and inserted, so that applying changes by key is always right. */
  write(sink: ChangeSink, before: Row | undefined, after: Row | undefined): void {
    if (before && after && this.#key.some((column) => before[column] !== after[column])) {
      this.write(sink, before, undefined);
      return this.write(sink, undefined, after);
    }
    let text = this.#heads[before ? (after ? "update" : "delete") : "insert"];
    text += this.#key.length === 0 ? NULL : this.#objectOf((after ?? before)!, this.#key);
    if (before) text += `,"before":${this.#objectOf(before, this.#all)}`;
    if (after) text += `,"after":${this.#objectOf(after, this.#all)}`;
    sink.beginChange();
    const { out } = sink;
    out.reserve(text.length + 1);
    out.length += out.bytes.write(`${text}}`, out.length, "latin1");
  }

  #objectOf(row: Row, columns: readonly number[]): string {
    let text = "";
    for (const column of columns) text += (text === "" ? "{" : ",") + this.#members[column]! + row[column]!;
    return `${text}}`;
  }
}
