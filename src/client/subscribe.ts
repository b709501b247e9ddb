import { Connection } from "./connection.ts";
import type { ConnectionOptions, Query } from "./connection.ts";
import { errorOf } from "./errors.ts";
import { parseJson } from "./exact-json.ts";
import { Progress } from "./progress.ts";
import type { WaitOptions } from "./progress.ts";
import { Streams } from "./streams.ts";
import type { Transport } from "./streams.ts";
import type { AnyTables, FeedMessage, SyncMessage } from "./types.ts";

/** A stream that has lasted this long was sound, even if it had no change to give. */
const SOUND_AFTER_MS = 5000;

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
  /** Has the gateway heal a copy with `reload`s, from a snapshot by default. `keepCopy` applies them for you. */
  readonly sync?: boolean;
  /** In place of all the above: reads from a named consumer's position, through its filter, and does not move it. */
  readonly consumer?: string;
  /** Called once for each likely mistake, such as a name that matches nothing. `console.warn` by default. */
  readonly onWarning?: (warning: string) => void;
  /** By default `websocket` in a browser, unless `fetch` is given, and otherwise `sse`. */
  readonly transport?: Transport;
  /** Replaces `parseJson`. */
  readonly parse?: (text: string) => FeedMessage;
}

export interface Subscription<Message> extends AsyncGenerator<Message, void> {
  /** Resolves once the loop has handled all that MySQL had committed when this was called. Await it outside the loop. */
  barrier(options?: WaitOptions): Promise<void>;
}

/**
 * Follows the feed: each message once and in order, across any number of reconnects.
 * @throws HaltedError, or a TailraceError for whatever another try cannot help.
 */
export function subscribe<Tables = AnyTables>(
  options: SubscribeOptions & { readonly sync: true },
): Subscription<SyncMessage<Tables>>;
export function subscribe<Tables = AnyTables>(options: SubscribeOptions): Subscription<FeedMessage<Tables>>;
export function subscribe(options: SubscribeOptions): Subscription<FeedMessage | SyncMessage> {
  const progress = new Progress(options, () => queryOf(options));
  const barrier = (waiting?: WaitOptions): Promise<void> => progress.barrier(waiting);
  return Object.assign(oneByOne(options, progress), { barrier });
}

async function* oneByOne(options: SubscribeOptions, progress: Progress): AsyncGenerator<FeedMessage, void> {
  const { signal, parse = parseJson } = options;
  try {
    for await (const batch of subscribeInBatches<FeedMessage>(options, parse)) {
      for (const message of batch) {
        if (signal?.aborted) return;
        yield message;
      }
      progress.reach(batch.at(-1)!.checkpoint);
    }
  } catch (error) {
    progress.end(error);
    throw error;
  } finally {
    progress.end();
  }
}

/** The same, with as many messages at a time as have arrived. */
export async function* subscribeInBatches<T extends { readonly type: string; readonly checkpoint: string }>(
  options: SubscribeOptions,
  parse: (text: string) => T,
): AsyncGenerator<T[], void> {
  const { signal, onWarning = (warning) => console.warn(`tailrace: ${warning}`) } = options;
  const warned = new Set<string>();
  const warn = (warning: string): void => {
    if (!warned.has(warning)) onWarning(warning);
    warned.add(warning);
  };
  const connection = new Connection(options);
  const streams = new Streams(connection, options, warn);
  const query = queryOf(options);
  let after: string | undefined;
  while (!options.signal?.aborted) {
    let openedAt = Infinity;
    try {
      for await (const texts of streams.open({ query, after, signal })) {
        const batch = texts.map((text) => parse(text));
        const end = batch.findIndex(({ type }) => type === "error" || type === "halted");
        if (end >= 0) batch.length = end;
        batch.flatMap(({ type }, i) => (type === "checkpoint" ? warningsIn(texts[i]!) : [])).forEach(warn);
        if (batch.length > 0) {
          after = batch.at(-1)!.checkpoint;
          openedAt = Math.min(openedAt, Date.now());
          // Every stream opens with a checkpoint, even one that is about to fail as the last did.
          if (batch.some(({ type }) => type !== "checkpoint")) connection.succeeded();
          else connection.admitted();
          yield batch;
        }
        if (end >= 0) throw errorOf(JSON.parse(texts[end]!));
      }
    } catch (error) {
      if (Date.now() - openedAt > SOUND_AFTER_MS) connection.succeeded();
      await connection.recover(error, signal);
    }
  }
}

const warningsIn = (checkpointMessage: string): string[] => JSON.parse(checkpointMessage).warnings ?? [];

export function queryOf({ from, tables, ops, columns, changed, where, sync, consumer }: SubscribeOptions): Query {
  return {
    from: from instanceof Date ? from.toISOString() : (from ?? undefined),
    tables: tables?.toString(),
    ops: ops?.toString(),
    columns: columns?.toString(),
    changed: changed?.toString(),
    where: typeof where === "string" ? where : JSON.stringify(where, wireValue),
    sync: sync ? "true" : undefined,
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
