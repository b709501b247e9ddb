import { LRUCache } from "lru-cache";
import type { Span } from "../../log/span.ts";
import { sameBytes, viewOf } from "../../model/bytes/byte-view.ts";
import { skipString, skipValue } from "../../model/layout/json-scan.ts";
import type { Notice, RowOp } from "../../model/messages.ts";
import { formatTablePattern, tableNamed } from "../../model/table-patterns.ts";

/** The layout of a row change. All three operations have names of one length. */
export const ROW = {
  OP: '{"op":"'.length,
  AFTER_OP: '{"op":"insert'.length,
  SCHEMA: '{"op":"insert","schema":'.length,
  TO_TABLE: ',"table":'.length,
  TO_KEY: ',"key":'.length,
  TO_BEFORE: ',"before":'.length,
  TO_AFTER: ',"after":'.length,
} as const;

const [I, U, D, E] = Buffer.from("iude");

export interface Table {
  readonly schema: string;
  readonly table: string;
  /** As `formatTablePattern` gives it. */
  readonly name: string;
  /** From the start of a change to its key. */
  readonly keyOffset: number;
}

const tablesByText = new LRUCache<string, Table>({ max: 20_000 });

declare module "../../log/span.ts" {
  interface Span {
    /** In a WeakMap it would keep the span alive until the next full collection. */
    changeIndex?: ChangeIndex;
  }
}

/** What each change of a span is, and of which table. It is worked out once, for all the filters that read the span. */
export class ChangeIndex {
  readonly span: Span;
  /** By change. Undefined for a notice. */
  readonly tables: (Table | undefined)[] = [];
  readonly notices = new Map<number, Notice>();
  /** The row changes of each table, in order. */
  readonly rows = new Map<Table, number[]>();

  static of(span: Span): ChangeIndex {
    return (span.changeIndex ??= new ChangeIndex(span));
  }

  private constructor(span: Span) {
    const { bytes, changeStarts } = (this.span = span);
    const view = viewOf(bytes);
    const isSameTable = ({ keyOffset }: Table, at: number, otherAt: number): boolean => {
      const size = keyOffset - ROW.SCHEMA - ROW.TO_KEY;
      return at + size <= bytes.length && sameBytes(view, at, view, otherAt, size);
    };
    let [table, tableAt, rows]: [Table | undefined, number, number[]] = [undefined, 0, []];
    for (const entry of span.entries) {
      for (let change = entry.firstChange; change < entry.endChange; change++) {
        const start = changeStarts[change]!;
        if (this.op(change) === undefined) {
          this.notices.set(change, JSON.parse(bytes.toString("utf8", start, span.changeEnd(entry, change))));
          this.tables.push(undefined);
          continue;
        }
        const at = start + ROW.SCHEMA;
        if (table === undefined || !isSameTable(table, at, tableAt)) {
          table = readTable(bytes, (tableAt = at));
          this.rows.set(table, (rows = this.rows.get(table) ?? []));
        }
        rows.push(change);
        this.tables.push(table);
      }
    }
  }

  op(change: number): RowOp | undefined {
    const { bytes, changeStarts } = this.span;
    const at = changeStarts[change]! + ROW.OP;
    if (bytes[at] === I) return "insert";
    if (bytes[at] === U) return "update";
    return bytes[at] === D && bytes[at + 1] === E ? "delete" : undefined;
  }

  /** Where a row change's key starts. */
  keyAt(change: number): number {
    return this.span.changeStarts[change]! + this.tables[change]!.keyOffset;
  }

  /** Where its old and its new image start; -1 for one that it lacks. */
  imagesAt(change: number): [before: number, after: number] {
    const { bytes } = this.span;
    const op = this.op(change);
    const keyEnd = skipValue(bytes, this.keyAt(change));
    if (op === "insert") return [-1, keyEnd + ROW.TO_AFTER];
    const before = keyEnd + ROW.TO_BEFORE;
    return [before, op === "delete" ? -1 : skipValue(bytes, before) + ROW.TO_AFTER];
  }
}

function readTable(bytes: Buffer, at: number): Table {
  const end = skipString(bytes, skipString(bytes, at) + ROW.TO_TABLE);
  const text = bytes.toString("utf8", at, end);
  let found = tablesByText.get(text);
  if (found === undefined) {
    const { schema, table }: Pick<Table, "schema" | "table"> = JSON.parse(`{"schema":${text}}`);
    const keyOffset = ROW.SCHEMA + end - at + ROW.TO_KEY;
    tablesByText.set(text, (found = { schema, table, name: formatTablePattern(tableNamed(schema, table)), keyOffset }));
  }
  return found;
}
