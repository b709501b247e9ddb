import type { ByteWriter } from "../bytes/byte-writer.ts";

/**
 * Where changes go, as JSON bytes. Call `beginChange`, then append one object to `out`, with no white space and its
 * members in the order `op`, `schema`, `table`, `key`, `before`, `after`: the feed slices changes by that layout.
 */
export interface ChangeSink {
  /** `beginChange` may move what is here, so no offset into it outlives a change. */
  readonly out: ByteWriter;
  /** It must encode no rows or values of its own, since the change that follows lies in the encoder's one buffer. */
  beginChange(): void;
}
