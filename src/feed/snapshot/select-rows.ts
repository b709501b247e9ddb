import { BlockBuilder } from "../../log/block-builder.ts";
import { BlockKind } from "../../log/block.ts";
import { Span } from "../../log/span.ts";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { GTID_OFFSET, LAST_CLOSING } from "../../model/layout/message-layout.ts";
import { ColumnIndexes } from "../filters/column-index.ts";
import type { Filter } from "../filters/filter.ts";
import { Selector } from "../filters/selector.ts";
import { ChangeList } from "./chunk.ts";

/** Takes the place of what opens a message in the log. */
const OPENING = " ".repeat(GTID_OFFSET);

const builder = new BlockBuilder();
/** Apart from the feed's, which remembers addresses in the log. */
const columns = new ColumnIndexes();

interface SelectedRows {
  readonly changes: ChangeList;
  /** Which row of the chunk a change came from. */
  rowOf(change: number): number;
}

/** Puts rows to the selector that the stream uses. Each is a message of its own, so it is known which of them pass. */
export function selectRows(rows: ChangeList, filter: Filter): SelectedRows {
  const keepsAll = !filter.hasWhere && filter.columns === undefined;
  if (keepsAll || rows.length === 0) return { changes: rows, rowOf: (change) => change };
  for (let row = 0; row < rows.length; row++) {
    builder.beginMessage(OPENING);
    builder.beginChange();
    builder.out.copy(rows.out.bytes, rows.start(row), rows.end(row));
    builder.endMessage(false);
  }
  const { selected, stop } = new Selector(filter, columns).select(new Span(0, builder.take(BlockKind.COMMITTED)));
  if (stop) throw stop.refusal;
  const changes = new ChangeList(
    new ByteWriter(selected.reduce((sum, { message }) => sum + message.end - message.start, 0)),
  );
  for (const { message } of selected) {
    changes.beginChange();
    changes.out.copy(message.bytes, message.start + OPENING.length, message.end - LAST_CLOSING.length);
  }
  return { changes, rowOf: (change) => selected[change]!.entry.firstChange };
}
