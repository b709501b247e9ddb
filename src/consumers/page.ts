import type { RawPage } from "../feed/delivery/page.ts";
import { checkpointOf, hasMore, isTransaction } from "../model/layout/outgoing.ts";
import type { Outgoing } from "../model/layout/outgoing.ts";
import { size } from "../model/units.ts";
import type { PageSummary } from "./record.ts";

export const MAX_PAGE_BYTES = 64 << 20;

export const pageBytes = size.refine((bytes) => bytes <= MAX_PAGE_BYTES, { error: `may be at most ${MAX_PAGE_BYTES}` });

/** A page of the feed, or of a dead letter that is being delivered again. */
export type ConsumerPage = RawPage & Pick<PageSummary, "letter">;

/** The messages that need an acknowledgement: all but a halt. */
export const changesIn = ({ messages, halted }: RawPage): readonly Outgoing[] =>
  halted ? messages.slice(0, -1) : messages;

export function summarize(page: ConsumerPage): PageSummary {
  const changes = changesIn(page);
  const [first] = changes;
  if (first === undefined) return { holds: "other" };
  const isOne = changes.every(isTransaction) && changes.slice(0, -1).every(hasMore);
  const count = isOne ? "one transaction" : "transactions";
  return { first: checkpointOf(first), holds: changes.some(isTransaction) ? count : "other", letter: page.letter };
}

/** Cut off after its first transaction. */
export function firstTransactionOf(page: RawPage): RawPage {
  const changes = changesIn(page);
  const last = changes.findIndex((message) => !hasMore(message));
  if (last < 0 || last === changes.length - 1) return page;
  const messages = changes.slice(0, last + 1);
  return { messages, checkpoint: checkpointOf(changes[last]!), upToDate: false, full: true, halted: false };
}
