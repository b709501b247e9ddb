import type { Log } from "../../log/log.ts";
import { NOTICE_OPS, changesIn, keepsRows, noticesIn } from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import { hasKey, namesAt, rowOpAt } from "../../model/layout/row-layout.ts";
import type { Notice } from "../../model/messages.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { TableShape } from "../../model/table-shape.ts";
import type { Filter } from "../filters/filter.ts";
import type { Names } from "./causes.ts";

/** The subscribed tables that a message's notices make stale. */
export function staledBy(message: Outgoing, filter: Filter): Names[] {
  const namesIn = (notice: Notice): Names[] => {
    if (keepsRows(notice)) return [];
    // In a rename a null is a name that the token hides. Elsewhere it stands for all.
    const sides = notice.op === "rename" ? [notice, notice.to].filter(({ schema }) => schema !== null) : [notice];
    return sides.map(({ schema, table }) => [schema, table]);
  };
  return noticesIn(message, NOTICE_OPS)
    .flatMap(namesIn)
    .filter(([schema, table]) => schema === null || filter.wants(schema, table));
}

/** A message's changes to rows that have a key, in the tables that are to be kept. */
export function rowsIn(message: Outgoing, keeps: (table: TableName) => boolean): Buffer[] {
  return changesIn(message).filter((change) => rowOpAt(change, 0) && hasKey(change, 0) && keeps(namesAt(change, 0)));
}

/**
 * What a subscriber's store must know to take a table's rows. A longer length or one more label makes no difference to
 * that.
 */
const outlineOf = ({ key, columns }: Pick<TableShape, "key" | "columns">): string =>
  JSON.stringify([key, columns.map(({ name, type }) => [name, type.replace(/\(.*\)/s, "")])]);

/** By `tableKey`: the tables that are dropped or get another shape between an address and the end of the log. */
export function reshapedAfter(log: Log, address: number): Set<string> {
  const reshaped = log.tables
    .between(address, log.end)
    .flatMap(({ records }) => records)
    .filter((record) => {
      const here = log.tables.at(record, address);
      return here && (!record.shape || outlineOf(log.excluded.narrow(record, record.shape)) !== outlineOf(here));
    });
  return new Set(reshaped.map(tableKey));
}
