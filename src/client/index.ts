export type { ErrorMessage, HaltedMessage } from "../model/messages.ts";
export { hasPassed } from "./barrier.ts";
export type { ConnectionOptions, Retry } from "./connection.ts";
export { keepCopy } from "./copy.ts";
export type { Copy, CopyOptions, CopyStatus, MemoryCopy } from "./copy.ts";
export { drain } from "./drain.ts";
export type { DrainOptions, DrainResult } from "./drain.ts";
export { HaltedError, TailraceError } from "./errors.ts";
export { ExactNumber, parseJson, stringifyJson } from "./exact-json.ts";
export { joinParts } from "./join-parts.ts";
export type { WaitOptions } from "./progress.ts";
export type { Store, Write } from "./store.ts";
export { subscribe } from "./subscribe.ts";
export type { SubscribeOptions, Subscription, Where } from "./subscribe.ts";
export type {
  Change,
  CheckpointMessage,
  FeedMessage,
  Message,
  Notice,
  Page,
  RowChange,
  SnapshotMessage,
  SyncChange,
  SyncMessage,
  TransactionMessage,
} from "./types.ts";
