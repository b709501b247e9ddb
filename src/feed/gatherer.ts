import type { Entry, Span } from "../log/span.ts";
import { asLastPart, checkpointIn } from "../model/layout/message-layout.ts";
import type { Outgoing } from "../model/layout/outgoing.ts";
import type { Selection } from "./filters/selector.ts";

/**
 * Gathers one cursor's messages from spans. The last part of a transaction that passes a filter must not say `more`, so
 * each part is held back until it is known whether a later one passes too.
 */
export class Gatherer {
  /** Made with its first message: a list that waits with its cursor grows old, and then keeps whatever is put into it. */
  #messages: Outgoing[] | undefined;
  /**
   * The message whose checkpoint the cursor has reached. Most are passed before anyone asks, so the checkpoint is read
   * only later.
   */
  reached: Outgoing | undefined;
  midTransaction = false;
  #held: Outgoing | undefined;

  get held(): Outgoing | undefined {
    return this.#held;
  }

  /** Hands over what it has gathered. */
  take(): Outgoing[] {
    const messages = this.#messages ?? [];
    this.#messages = undefined;
    return messages;
  }

  /** Adds the messages from index `first` on as they are, and gives the bytes that they span. */
  addAll({ entries }: Span, first: number): number {
    if (first >= entries.length) return 0;
    for (let i = first; i < entries.length; i++) {
      if (entries[i]!.endChange > entries[i]!.firstChange) this.#push(entries[i]!);
    }
    this.reached = entries.at(-1);
    this.midTransaction = entries.at(-1)!.more;
    return entries.at(-1)!.end - entries[first]!.start;
  }

  /** Adds what a filter has left of the messages from index `first` on. */
  addSelected(entries: readonly Entry[], first: number, { end, selected }: Selection): void {
    for (let i = first, next = 0; i < end && (next < selected.length || this.#held); i++) {
      if (!this.#held) i = selected[next]!.entry;
      const entry = entries[i]!;
      if (entry.more && i > first && !this.#held) this.reached = entries[i - 1];
      if (selected[next]?.entry === i) this.#add(selected[next++]!.message, entry.more);
      else if (this.#held && !entry.more) this.#endTransaction(asLastPart(this.#held, checkpointIn(entry)));
    }
    // Behind a part that is held back, the checkpoint stays where the subscriber is.
    if (end > first && !this.#held) this.reached = entries[end - 1];
  }

  #push(message: Outgoing): void {
    (this.#messages ??= []).push(message);
  }

  #add(message: Outgoing, more: boolean): void {
    if (this.#held) this.#push((this.reached = this.#held));
    if (!more) return this.#endTransaction(message);
    this.midTransaction = this.#held !== undefined;
    this.#held = message;
  }

  #endTransaction(last: Outgoing): void {
    this.#push(last);
    this.#held = undefined;
    this.midTransaction = false;
  }
}
