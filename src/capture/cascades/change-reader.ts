import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import type { ChangeSink } from "../../model/layout/change-sink.ts";
import { skipValue } from "../../model/layout/json-scan.ts";
import { AFTER_LABEL, BEFORE_LABEL } from "../../model/layout/row-layout.ts";
import { Doubt } from "./doubt.ts";
import type { TablePlan } from "./plan.ts";
import { BETWEEN_VALUES, headOf, memberOf } from "./rows.ts";
import type { Row } from "./rows.ts";
import { entryOf } from "./steps.ts";
import type { Entry } from "./store/copy.ts";

const MOST_BYTES = 32 << 20;
const KEPT_BYTES = 1 << 20;

const SEPARATOR = BETWEEN_VALUES.charCodeAt(0);
const WORD_BYTES = 4;

/** Gives the position after the copy. It may read and write up to a word more. */
function copyWords(source: DataView, start: number, end: number, target: DataView, at: number): number {
  const size = end - start;
  for (let i = 0; i < size; i += WORD_BYTES) target.setInt32(at + i, source.getInt32(start + i, true), true);
  return at + size;
}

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
  /** For each member of an image, the length of what precedes its value, and whether the plan keeps it or has it in a key. */
  readonly #members: readonly { length: number; isKept: boolean; isInKey: boolean }[];
  readonly #plan: TablePlan;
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
    const inKeys = [...plan.key, ...plan.links.flatMap((link) => link.columns)].map((column) => plan.columns[column]);
    this.#members = columns.map((name) => ({
      length: 1 + memberOf(name).length,
      isKept: kept.includes(name),
      isInKey: inKeys.includes(name),
    }));
    this.#plan = plan;
  }

  /** @param text What `changes.text()` gave. */
  read({ out, starts }: HeldChanges, text: string, change: number): void {
    const { bytes } = out;
    this.#at = skipValue(bytes, starts[change]! + this.#headLength);
    this.before = this.#readImage(bytes, text, BEFORE_LABEL);
    this.after = this.#readImage(bytes, text, AFTER_LABEL);
  }

  /** For inserts, which set off nothing. Their values go from bytes to bytes, and only those of keys become strings. */
  entriesOf(changes: HeldChanges): Entry[] {
    const text = changes.text();
    changes.out.reserve(WORD_BYTES);
    const { bytes, view, length } = changes.out;
    const { buffer } = Buffer.allocUnsafeSlow(length);
    const images = new DataView(buffer);
    const row: string[] = [];
    const entries: Entry[] = [];
    let end = 0;
    for (const start of changes.starts) {
      const imageStart = end;
      let at = skipValue(bytes, start + this.#headLength) + AFTER_LABEL.length;
      let column = 0;
      for (const member of this.#members) {
        const from = at + member.length;
        at = skipValue(bytes, from);
        if (!member.isKept) continue;
        row[column++] = member.isInKey ? text.slice(from, at) : "";
        end = copyWords(view, from, at, images, end);
        images.setUint8(end++, SEPARATOR);
      }
      entries.push(entryOf(this.#plan, row, new Uint8Array(buffer, imageStart, end - 1 - imageStart)));
    }
    return entries;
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
