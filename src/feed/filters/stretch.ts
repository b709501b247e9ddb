import type { Entry, Span } from "../../log/span.ts";
import type { TableHistory } from "../../log/table-history.ts";
import { firstWhere } from "../../model/first-where.ts";
import { locateRow, rowOpAt } from "../../model/layout/row-layout.ts";
import type { Notice } from "../../model/messages.ts";
import { columnsIn } from "./row-image.ts";
import { rowShapeAt, toRowShape } from "./row-shape.ts";
import type { RowShape } from "./row-shape.ts";
import { tableFinder } from "./table-finder.ts";
import type { Table } from "./table-finder.ts";
import { TableRows } from "./table-rows.ts";

/** A notice, and which change of which of a stretch's messages it is. */
export interface PlacedNotice {
  readonly entry: number;
  readonly change: number;
  readonly notice: Notice;
}

/** Consecutive spans, with their changes sorted by table. That is worked out once, for all the filters that read them. */
export class Stretch {
  readonly address: number;
  end: number;
  /** The messages of all its spans. */
  readonly entries: Entry[] = [];
  /** The span of each message. */
  readonly spans: Span[] = [];
  readonly notices: PlacedNotice[] = [];
  /** A table whose shape changes comes more than once. */
  readonly tables: TableRows[] = [];
  /** The latest rows of each table. */
  readonly #latest = new Map<Table, TableRows>();
  /** The tables that the log has no record of. Any notice may have changed their shape. */
  readonly #unrecorded: Table[] = [];
  readonly #lentMemory: ArrayBufferLike | undefined;
  #lastAddress: number;

  /** @param lentMemory Holds some of its spans, and will be used again for others. */
  constructor(address: number, lentMemory?: ArrayBufferLike) {
    this.#lentMemory = lentMemory;
    this.address = this.end = this.#lastAddress = address;
  }

  /** The stretch that is this span alone. */
  static of(span: Span, history: TableHistory): Stretch {
    if (span.derived instanceof Stretch) return span.derived;
    const stretch = new Stretch(span.address);
    stretch.add(span, history);
    return (span.derived = stretch);
  }

  /** Whether a message must be copied in order to be kept. */
  isLent({ bytes }: Entry): boolean {
    return this.#lentMemory !== undefined && bytes.buffer === this.#lentMemory;
  }

  addressOf(entry: number): number {
    return this.spans[entry]!.address + this.entries[entry]!.start;
  }

  /** How many of its messages lie before an address. */
  entriesBefore(address: number): number {
    if (address === this.address) return 0;
    if (address === this.end) return this.entries.length;
    return firstWhere(this.entries.length, (entry) => this.addressOf(entry) >= address);
  }

  /** All spans must be added before any filter reads it. */
  add(span: Span, history: TableHistory): void {
    const { address, bytes, changeStarts } = span;
    const tableOfRow = tableFinder(bytes);
    const mayChangeShape = history.changedBetween(this.#lastAddress, span.end);
    for (const message of span.entries) {
      const entry = this.entries.push(message) - 1;
      this.spans.push(span);
      for (let change = message.firstChange; change < message.endChange; change++) {
        const start = changeStarts[change]!;
        if (rowOpAt(bytes, start) === undefined) {
          const notice: Notice = JSON.parse(bytes.toString("utf8", start, span.changeEnd(message, change)));
          this.notices.push({ entry, change, notice });
          for (const unrecorded of this.#unrecorded.splice(0)) this.#latest.delete(unrecorded);
          continue;
        }
        const table = tableOfRow(start);
        let rows = this.#latest.get(table);
        const recorded = rows && !mayChangeShape ? rows.shape : rowShapeAt(history, table, address + start);
        if (rows === undefined || (recorded ? recorded !== rows.shape : !this.#unrecorded.includes(table))) {
          rows = new TableRows(this.spans, recorded ?? shapeOfRow(history, table, span, start), table.namesLength);
          this.#latest.set(table, rows);
          this.tables.push(rows);
          if (recorded === undefined) this.#unrecorded.push(table);
        }
        rows.add(entry, change);
      }
    }
    this.#lastAddress = address;
    this.end = span.end;
  }
}

/** Format 1 of the log has no table records. There a row names its own columns, and their types are today's. */
function shapeOfRow(history: TableHistory, table: Table, { address, bytes }: Span, start: number): RowShape {
  const { before, after } = locateRow(bytes, start, table.namesLength);
  const today = new Map(history.at(table, Infinity)?.columns.map(({ name, type }) => [name, type]));
  const names = columnsIn(bytes, Math.max(before, after));
  const columns = names.map((name) => ({ name, type: today.get(name) ?? "json" }));
  return toRowShape({ ...table, columns }, history.seeRow(table, names, address + start));
}
