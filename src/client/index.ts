export type {
  Change,
  CheckpointMessage,
  ErrorMessage,
  HaltedMessage,
  Message,
  Notice,
  Page,
  RowChange,
  SnapshotMessage,
  TransactionMessage,
} from "../model/messages.ts";
export type { ConnectionOptions, Retry } from "./connection.ts";
export { drain } from "./drain.ts";
export type { DrainOptions, DrainResult } from "./drain.ts";
export { HaltedError, TailraceError } from "./errors.ts";
export { joinParts } from "./join-parts.ts";
export { subscribe } from "./subscribe.ts";
export type { FeedMessage, SubscribeOptions, Where } from "./subscribe.ts";
