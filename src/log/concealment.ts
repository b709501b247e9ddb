import { ByteWriter } from "../model/bytes/byte-writer.ts";
import type { ExcludedColumns } from "../model/excluded-columns.ts";
import { ColumnRemover } from "../model/layout/column-remover.ts";
import { skipValue } from "../model/layout/json-scan.ts";
import { isRenameAt } from "../model/layout/row-layout.ts";
import type { TableName } from "../model/table-name.ts";
import { BLOCK_HEADER, blockLength } from "./block.ts";
import type { Segment } from "./segment.ts";
import { Span } from "./span.ts";

const WORD = 4;

interface Rename extends TableName {
  readonly to: TableName;
  readonly address: number;
}

/** The renames of a segment, up to an address. */
interface Renames {
  readonly end: number;
  readonly found: readonly Rename[];
}

/** What is excluded before an address, back to the next older stretch. */
interface Stretch {
  readonly before: number;
  readonly excluded: ExcludedColumns;
}

/** Keeps excluded columns out of what is read from the segments that were written before they were excluded. */
export class Concealment {
  readonly excluded: ExcludedColumns;
  readonly #added = new WeakMap<Segment, ExcludedColumns>();
  readonly #renames = new WeakMap<Segment, Promise<Renames>>();

  constructor(excluded: ExcludedColumns) {
    this.excluded = excluded;
  }

  concerns(segment: Segment): boolean {
    return !this.#addedSince(segment).isEmpty;
  }

  async apply(span: Span, segment: Segment, segments: readonly Segment[]): Promise<Span> {
    const stretches = (await this.#stretchesFrom(span.address, this.#addedSince(segment), segments)).map(
      ({ before, excluded }) => ({ before, remover: new ColumnRemover(excluded) }),
    );
    return withoutColumns(span, (address) => stretches.findLast(({ before }) => address < before)!.remover);
  }

  /** The excluded columns, under every name that their tables have had since this address. */
  async excludedSince(address: number, segments: readonly Segment[]): Promise<ExcludedColumns> {
    return (await this.#stretchesFrom(address, this.excluded, segments)).at(-1)!.excluded;
  }

  /** A table may have had another name then, so the renames between the address and the exclusion are followed back. */
  async #stretchesFrom(address: number, latest: ExcludedColumns, segments: readonly Segment[]): Promise<Stretch[]> {
    const renames: Rename[] = [];
    for (const later of segments.filter((one) => one.end > address && this.concerns(one))) {
      for (const rename of (await this.#renamesIn(later)).found) if (rename.address >= address) renames.push(rename);
    }
    let excluded = latest;
    const stretches = [{ before: Infinity, excluded }];
    for (const rename of renames.toReversed()) {
      const earlier = excluded.alsoUnder(rename, rename.to);
      if (earlier !== excluded) stretches.push({ before: rename.address, excluded: earlier });
      excluded = earlier;
    }
    return stretches;
  }

  #addedSince(segment: Segment): ExcludedColumns {
    const added = this.#added.get(segment) ?? this.excluded.newSince(segment.opening.capture.excludeColumns);
    this.#added.set(segment, added);
    return added;
  }

  #renamesIn(segment: Segment): Promise<Renames> {
    const known = this.#renames.get(segment) ?? Promise.resolve({ end: segment.first, found: [] });
    const reading = known.then((renames) => readOn(segment, renames));
    // After a failure, the next reader tries again from where the last success ended.
    this.#renames.set(
      segment,
      reading.catch(() => known),
    );
    return reading;
  }
}

async function readOn(segment: Segment, known: Renames): Promise<Renames> {
  const found = [...known.found];
  let { end } = known;
  while (end < segment.end) {
    const span = await segment.read(end);
    for (const start of span.changeStarts) {
      if (!isRenameAt(span.bytes, start)) continue;
      const notice = JSON.parse(span.bytes.toString("utf8", start, skipValue(span.bytes, start)));
      found.push({ ...notice, address: span.address + start });
    }
    ({ end } = span);
  }
  return { end, found };
}

/**
 * Takes columns out of a span that has just been read, in its own memory. The messages of each block close up and
 * its index is corrected, so every block keeps its address and its length, and no reader need know.
 */
function withoutColumns(span: Span, removerAt: (address: number) => ColumnRemover): Span {
  const { bytes, entries, changeStarts } = span;
  const out = new ByteWriter(bytes.length);
  for (let block = 0, next = 0; next < entries.length; block += blockLength(bytes, block)) {
    const [body, end] = [block + BLOCK_HEADER, block + blockLength(bytes, block)];
    if (entries[next]!.start >= end) continue;
    const index = body + bytes.readUInt32LE(end - WORD);
    out.length = 0;
    for (let word = index; next < entries.length && entries[next]!.start < end; next++) {
      const entry = entries[next]!;
      const endWord = word;
      word += 2 * WORD;
      let copied = entry.start;
      for (let change = entry.firstChange; change < entry.endChange; change++) {
        out.copy(bytes, copied, changeStarts[change]);
        word = bytes.writeUInt32LE(out.length, word);
        copied = span.changeEnd(entry, change);
        removerAt(span.address + changeStarts[change]!).copyChange(out, bytes, changeStarts[change]!, copied);
      }
      // With the newline that follows each message.
      out.copy(bytes, copied, entry.end + 1);
      bytes.writeUInt32LE(out.length - 1, endWord);
    }
    bytes.fill(0, body + out.written().copy(bytes, body), index);
  }
  return new Span(span.address, bytes);
}
