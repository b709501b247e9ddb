import { TailraceError } from "./errors.ts";
import type { AnyTables, Change, FeedMessage } from "./types.ts";

const MAX_CHANGES = 1_000_000;

/**
 * Passes a subscription on, with the parts of a large transaction joined into one.
 * A checkpoint that falls between parts is left out, since resuming from it would lose the parts before.
 * @param options A transaction is held in memory, so one with more than `maxChanges` (a million) is an error.
 */
export async function* joinParts<Item = Change>(
  messages: AsyncIterable<FeedMessage<AnyTables, Item>>,
  { maxChanges = MAX_CHANGES }: { readonly maxChanges?: number } = {},
): AsyncGenerator<FeedMessage<AnyTables, Item>, void> {
  if (!(Symbol.asyncIterator in messages)) {
    throw new TypeError("joinParts takes a subscription. A page may end between parts, which would then be lost.");
  }
  let held: Item[] | undefined;
  for await (const message of messages) {
    if (message.type !== "transaction" || !(held || message.more)) {
      if (!held) yield message;
      continue;
    }
    const changes = held ?? [];
    for (const change of message.changes) changes.push(change);
    if (changes.length > maxChanges) {
      const text = `Transaction ${message.gtid} has more than ${maxChanges} changes. Raise maxChanges, or take its parts.`;
      throw new TailraceError({ code: "transaction_too_large", message: text, retryable: false });
    }
    held = message.more ? changes : undefined;
    if (!held) yield { ...message, changes };
  }
}
