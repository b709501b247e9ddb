import { LRUCache } from "lru-cache";
import { CLOSE_BRACE, COMMA, NEWLINE, OPEN_BRACE } from "../bytes/ascii.ts";
import { ByteWriter } from "../bytes/byte-writer.ts";
import type { ExcludedColumns } from "../excluded-columns.ts";
import { findMember, holdsAt, skipString, skipValue } from "./json-scan.ts";

const SCHEMA = Buffer.from('"schema"');
const KEY = Buffer.from('"key"');
const BEFORE = Buffer.from('"before"');
const AFTER = Buffer.from('"after"');
const CHANGES = Buffer.from('"changes"');
const MESSAGES = Buffer.from('"messages"');
const REMEMBERED_TABLES = 1000;

/** Copies JSON that was written before some columns were excluded, and leaves those out. */
export class ColumnRemover {
  readonly #excluded: ExcludedColumns;
  /** By the JSON of a table's schema and name: whether a column, by the JSON of its name, matches. */
  readonly #tables = new LRUCache<string, { readonly matches: ((name: string) => boolean) | undefined }>({
    max: REMEMBERED_TABLES,
  });

  constructor(excluded: ExcludedColumns) {
    this.#excluded = excluded;
  }

  /** Appends the change that lies from `start` to `end`. */
  copyChange(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
    const key = findMember(bytes, start, KEY);
    if (key < 0) {
      const notice = this.#excluded.narrowNotice(JSON.parse(bytes.toString("utf8", start, end)));
      return out.text(JSON.stringify(notice));
    }
    const matches = this.#testFor(bytes, findMember(bytes, start, SCHEMA), key);
    if (matches === undefined) return out.copy(bytes, start, end);
    const isInKey = (name: number, length: number): boolean =>
      bytes[key] === OPEN_BRACE && findMember(bytes, key, bytes, name, length) >= 0;

    let copied = start;
    for (let at = skipValue(bytes, key); bytes[at] === COMMA; at = skipValue(bytes, at)) {
      const isImage = holdsAt(bytes, at + 1, BEFORE) || holdsAt(bytes, at + 1, AFTER);
      at = skipString(bytes, at + 1) + 1;
      if (!isImage) continue;
      out.copy(bytes, copied, at + 1);
      const first = out.length;
      for (copied = at + 1; bytes[copied] !== CLOSE_BRACE;) {
        const name = bytes[copied] === COMMA ? copied + 1 : copied;
        const nameEnd = skipString(bytes, name);
        copied = skipValue(bytes, nameEnd + 1);
        if (matches(bytes.toString("utf8", name, nameEnd)) && !isInKey(name, nameEnd - name)) continue;
        if (out.length > first) out.byte(COMMA);
        out.copy(bytes, name, copied);
      }
    }
    out.copy(bytes, copied, end);
  }

  /** A page, or messages on lines of their own. */
  fromStored(bytes: Buffer): Buffer {
    if (this.#excluded.isEmpty) return bytes;
    const out = new ByteWriter(bytes.length);
    const copyChange = (start: number, end: number) => this.copyChange(out, bytes, start, end);
    const copyMessage = (start: number, end: number) => copyList(out, bytes, start, end, CHANGES, copyChange);
    for (let start = 0, end: number; start < bytes.length; start = end) {
      end = bytes.indexOf(NEWLINE, start) + 1 || bytes.length;
      if (findMember(bytes, start, MESSAGES) < 0) copyMessage(start, end);
      else copyList(out, bytes, start, end, MESSAGES, copyMessage);
    }
    return out.written();
  }

  #testFor(bytes: Buffer, schema: number, key: number): ((name: string) => boolean) | undefined {
    const names = bytes.toString("utf8", schema, key);
    let known = this.#tables.get(names);
    if (known === undefined) {
      const table = JSON.parse(`{"schema":${names}0}`);
      const isExcluded = this.#excluded.testFor(table, null);
      const columns = new Map<string, boolean>();
      const matches = (name: string): boolean =>
        columns.get(name) ?? columns.set(name, isExcluded(JSON.parse(name))).get(name)!;
      known = { matches: this.#excluded.of(table).length > 0 ? matches : undefined };
      this.#tables.set(names, known);
    }
    return known.matches;
  }
}

/** Appends an object. If it has a list of objects under this name, `copyItem` appends each of those. */
function copyList(
  out: ByteWriter,
  bytes: Buffer,
  start: number,
  end: number,
  name: Buffer,
  copyItem: (start: number, end: number) => void,
): void {
  const list = findMember(bytes, start, name);
  if (list < 0) return out.copy(bytes, start, end);
  let copied = start;
  for (let at = list + 1; bytes[at] === OPEN_BRACE; at = copied + Number(bytes[copied] === COMMA)) {
    out.copy(bytes, copied, at);
    copied = skipValue(bytes, at);
    copyItem(at, copied);
  }
  out.copy(bytes, copied, end);
}
