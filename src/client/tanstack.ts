import type { CollectionConfig, SyncConfig } from "@tanstack/db";
import { keepCopy } from "./copy.ts";
import type { Copy, CopyOptions, CopyStatus } from "./copy.ts";
import { MemoryStore } from "./memory-store.ts";
import type { WaitOptions } from "./progress.ts";
import type { Write } from "./store.ts";

type Key = string | number;

/** `collection.utils` */
export type TailraceUtils = {
  /** Resolves once the collection has all that MySQL had committed when this was called. */
  barrier(options?: WaitOptions): Promise<void>;
  status(): CopyStatus;
};

type Config<Row extends object, RowKey extends Key> = CollectionConfig<Row, RowKey, never, TailraceUtils>;

export type TailraceCollectionOptions<Row extends object, RowKey extends Key = Key> = Omit<
  Config<Row, RowKey>,
  "sync" | "syncMode" | "schema" | "utils"
> & {
  /** One table, such as `shop.orders`. */
  readonly table: string;
} & Omit<CopyOptions, "tables" | "onChange" | "signal">;

/**
 * For `createCollection`: one table, kept live. `onInsert`, `onUpdate` and `onDelete` send a write to your backend, and
 * its optimistic state then stays until the collection has what was really committed.
 */
export function tailraceCollectionOptions<Row extends object = Record<string, unknown>, RowKey extends Key = Key>(
  options: TailraceCollectionOptions<Row, RowKey>,
): Config<Row, RowKey> & { utils: TailraceUtils; schema?: never } {
  const { table, getKey, onInsert, onUpdate, onDelete } = options;
  if (!table || /[*,]|^!/.test(table.replace(/`[^`]*`/g, ""))) {
    throw new TypeError("`table` must name one table, such as shop.orders.");
  }
  let copy: Copy | undefined;

  const sync: SyncConfig<Row, RowKey>["sync"] = ({ begin, write, commit, markReady, markError }) => {
    const memory = new MemoryStore((...images) => {
      const [before, after]: (Row | undefined)[] = Object(images);
      const isUpdate = before && after && getKey(before) === getKey(after);
      if (before && !isUpdate) write({ type: "delete", key: getKey(before) });
      if (after) write({ type: isUpdate ? "update" : "insert", value: after });
    });
    const store = {
      checkpoint: () => undefined,
      commit(writes: Write[]) {
        if (writes.length === 0) return;
        begin();
        memory.commit(writes);
        // Its receipt waits for any optimistic write to settle, which in turn waits for this commit.
        void commit();
      },
    };
    const onStatus = (status: CopyStatus): void => {
      if (status.state === "live") markReady();
      if (status.state === "failed") markError(status.error);
      options.onStatus?.(status);
    };
    const started = (copy = keepCopy({ ...options, tables: [table], store, onStatus }));
    return () => {
      copy = undefined;
      void started.close();
    };
  };

  // A collection that nobody reads has no copy, and its next reader gets a new one.
  const barrier = async (waiting?: WaitOptions): Promise<void> => copy?.barrier(waiting);
  const settling = <Parameters>(handler: ((parameters: Parameters) => unknown) | undefined) =>
    handler &&
    (async (parameters: Parameters): Promise<void> => {
      await handler(parameters);
      await barrier();
    });

  // The token stays out of the collection's config, which developer tools show.
  const { token: _, ...config } = options;
  return {
    ...config,
    sync: { sync, rowUpdateMode: "full" },
    onInsert: settling(onInsert),
    onUpdate: settling(onUpdate),
    onDelete: settling(onDelete),
    utils: { barrier, status: () => copy?.status ?? { state: "closed" } },
  };
}
