import type { CheckpointMessage, SnapshotMessage, TransactionMessage } from "../model/messages.ts";
import { Connection } from "./connection.ts";
import type { ConnectionOptions } from "./connection.ts";
import { connectionFailed, errorOf } from "./errors.ts";
import { DataLines } from "./text.ts";

/** What a subscription yields. `halted` and `error` are thrown. */
export type FeedMessage = TransactionMessage | SnapshotMessage | CheckpointMessage;

type Value = string | number | bigint | boolean | Date | null;

/** `null` is a value to `$ne` and `$nin`, and is in no range. */
interface Operators {
  readonly $eq?: Value;
  readonly $ne?: Value;
  readonly $gt?: Value;
  readonly $gte?: Value;
  readonly $lt?: Value;
  readonly $lte?: Value;
  readonly $in?: readonly Value[];
  readonly $nin?: readonly Value[];
}

/** By column: a value, a list of values, or operators. All must hold. `$or` and `$and` take a list of these objects. */
export interface Where {
  readonly [column: string]: Value | readonly Value[] | Operators | readonly Where[];
}

export interface SubscribeOptions extends ConnectionOptions {
  /** `now` (the default), `earliest`, `snapshot`, a time, or a checkpoint: everything after it. */
  readonly from?: string | Date | null;
  /** Table patterns, such as `shop.orders` or `shop.item_*`. `!shop.audit` leaves tables out. */
  readonly tables?: string | readonly string[];
  /** Of `insert`, `update` and `delete`. */
  readonly ops?: string | readonly string[];
  /** Key columns always stay. */
  readonly columns?: string | readonly string[];
  /** Of updates, keeps only those that changed one of these columns. */
  readonly changed?: string | readonly string[];
  readonly where?: string | Where;
  /** In place of all the above: reads from a named consumer's position, through its filter, and does not move it. */
  readonly consumer?: string;
  /** Called once for each likely mistake, such as a name that matches nothing. `console.warn` by default. */
  readonly onWarning?: (warning: string) => void;
  /** Replaces `JSON.parse`, which rounds a number in a JSON column that a double cannot hold. */
  readonly parse?: (text: string) => FeedMessage;
}

/**
 * Follows the feed: each message once and in order, across any number of reconnects.
 * @throws HaltedError, or a TailraceError for whatever another try cannot help.
 */
export async function* subscribe(options: SubscribeOptions): AsyncGenerator<FeedMessage, void> {
  const { signal, parse = JSON.parse } = options;
  for await (const batch of subscribeInBatches<FeedMessage>(options, parse)) {
    for (const message of batch) {
      if (signal?.aborted) return;
      yield message;
    }
  }
}

/** The same, with as many messages at a time as have arrived. */
export async function* subscribeInBatches<T extends { readonly type: string; readonly checkpoint: string }>(
  options: SubscribeOptions,
  parse: (text: string) => T,
): AsyncGenerator<T[], void> {
  const { signal, onWarning = (warning) => console.warn(`tailrace: ${warning}`) } = options;
  const warned = new Set<string>();
  const connection = new Connection(options);
  const call = { path: "v1/sse", query: queryOf(options), accept: "text/event-stream", signal };
  let headers: Record<string, string> | undefined;
  while (!options.signal?.aborted) {
    try {
      const lines = new DataLines();
      for await (const chunk of connection.request({ ...call, headers })) {
        const texts = lines.take(chunk);
        const batch = texts.map((text) => parse(text));
        const end = batch.findIndex(({ type }) => type === "error" || type === "halted");
        if (end >= 0) batch.length = end;
        for (const warning of batch.flatMap(({ type }, i) => (type === "checkpoint" ? warningsIn(texts[i]!) : []))) {
          if (!warned.has(warning)) onWarning(warning);
          warned.add(warning);
        }
        if (batch.length > 0) {
          headers = { "last-event-id": batch.at(-1)!.checkpoint };
          connection.succeeded();
          yield batch;
        }
        if (end >= 0) throw errorOf(JSON.parse(texts[end]!));
      }
      throw connectionFailed("The gateway closed the stream.");
    } catch (error) {
      await connection.recover(error, signal);
    }
  }
}

const warningsIn = (checkpointMessage: string): string[] => JSON.parse(checkpointMessage).warnings ?? [];

function queryOf({ from, tables, ops, columns, changed, where, consumer }: SubscribeOptions) {
  return {
    from: from instanceof Date ? from.toISOString() : (from ?? undefined),
    tables: tables?.toString(),
    ops: ops?.toString(),
    columns: columns?.toString(),
    changed: changed?.toString(),
    where: typeof where === "string" ? where : JSON.stringify(where, wireValue),
    consumer,
  };
}

/** JSON would drop an undefined condition, and the filter would let everything through. */
function wireValue(this: Record<string, unknown>, column: string, value: unknown): unknown {
  // It would also turn an infinite number or an invalid date into null.
  const becomesNull = typeof value === "number" ? !Number.isFinite(value) : value === null && this[column] !== null;
  if (becomesNull || (value === undefined && column !== "")) {
    throw new TypeError(`\`where\` has no value for ${column}.`);
  }
  return typeof value === "bigint" ? String(value) : value;
}
