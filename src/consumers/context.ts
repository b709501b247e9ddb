import type { Logger } from "pino";
import type { Feed } from "../feed/feed.ts";
import type { Peers } from "./peers.ts";
import type { ConsumerStore } from "./store.ts";

/** What all the consumers of one store have in common. */
export interface ConsumerContext {
  readonly feed: Feed;
  readonly store: ConsumerStore;
  readonly peers: Peers;
  /** An edge keeps no files, and leaves it to the publishers to move consumers past what their filters leave out. */
  readonly isEdge: boolean;
  readonly retentionBytes: number;
  readonly logger: Logger;
}
