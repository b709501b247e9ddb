import type * as Wire from "../model/messages.ts";

/*
 * The wire's types, given the rows of each table as `tailrace types` prints them. A member that only some messages or
 * changes have reads as undefined on the others, so `message.changes ?? []` and `const { op, after } = change` compile.
 */

/** The tables of a program that names none. */
export type AnyTables = Record<string, Record<string, unknown>>;

/** Such as `shop.orders`. */
export type TableName<Tables> = keyof Tables & string;

type Lacking<Names extends string> = { readonly [Name in Names]?: undefined };

type NameParts<Name> = Name extends `${infer Schema}.${infer Table}`
  ? { schema: Schema; table: Table }
  : { schema: string; table: string };

type Images<Row> =
  | ({ op: "insert"; after: Row } & Lacking<"before">)
  | { op: "update"; before: Row; after: Row }
  | ({ op: "delete"; before: Row } & Lacking<"after">);

/** Narrows by `table` and by `op`. `key` is null for a table without one. */
export type RowChange<Tables = AnyTables> = {
  [Name in TableName<Tables>]: NameParts<Name> & { key: Partial<Tables[Name]> | null } & Images<Tables[Name]>;
}[TableName<Tables>];

/** A change that is not a row. */
export type Notice = Wire.Notice & Lacking<"key" | "before" | "after">;

export type Change<Tables = AnyTables> = RowChange<Tables> | Notice;

/** All that `sync: true` sends. */
export type SyncChange<Tables = AnyTables> = RowChange<Tables> | (Wire.TableChange & Lacking<"before" | "after">);

type WithChanges<Envelope, Item> = Omit<Envelope, "changes"> & { changes: Item[] } & Lacking<"upToDate">;

export type TransactionMessage<Tables = AnyTables, Item = Change<Tables>> = WithChanges<Wire.TransactionMessage, Item>;
export type SnapshotMessage<Tables = AnyTables, Item = Change<Tables>> = WithChanges<Wire.SnapshotMessage, Item>;
export type CheckpointMessage = Wire.CheckpointMessage & Lacking<"changes">;

/** What a subscription yields. `halted` and `error` are thrown. */
export type FeedMessage<Tables = AnyTables, Item = Change<Tables>> =
  | TransactionMessage<Tables, Item>
  | SnapshotMessage<Tables, Item>
  | CheckpointMessage;

export type SyncMessage<Tables = AnyTables> = FeedMessage<Tables, SyncChange<Tables>>;
export type Message<Tables = AnyTables> = FeedMessage<Tables> | Wire.HaltedMessage | Wire.ErrorMessage;
export type Page<Tables = AnyTables> = Omit<Wire.Page, "messages"> & { messages: Message<Tables>[] };
