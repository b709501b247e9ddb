import type { Health } from "../feed/delivery/subscription.ts";
import type { Pulse } from "./format.ts";

/** A rival that has been silent for this share of the stream timeout is taken for dead, before any edge stalls. */
const TAKEOVER_SHARE = 0.5;
/** However short the timeout, a pulse this fresh shows a publisher that reaches its source. */
const FRESH_MS = 5000;
/** A standby offers itself about four times a second. */
const OFFER_MS = 1500;

/**
 * What a publisher knows of the others on its stream, and so whether it may take the stream over.
 *
 * No list says which halts are one machine's own. A halt of the source stops every publisher before it catches up, so
 * a standby that has caught up since it heard of the halt has shown that it need not halt.
 */
export class Rivals {
  readonly #health: Health;
  readonly #patienceMs: number;
  /** Since when nothing has shown a rival to be of use, while the stream could be read and ended at `sequence`. */
  #quiet: { readonly since: number; readonly sequence: number } | undefined;
  /** When the rival was first heard to have halted. */
  #haltedAt: number | undefined;
  #offeredAt = -Infinity;

  constructor(health: Health, streamTimeoutMs: number) {
    this.#health = health;
    this.#patienceMs = streamTimeoutMs * TAKEOVER_SHARE;
  }

  onPulse({ halted, ageMs }: Pulse): void {
    this.#haltedAt = halted ? (this.#haltedAt ?? Date.now()) : undefined;
    const hasLostSource = ageMs === null || ageMs > Math.max(this.#patienceMs, FRESH_MS);
    if (!hasLostSource || !this.#health.upToDate) this.#quiet = undefined;
  }

  onOffer(): void {
    this.#offeredAt = performance.now();
  }

  /** Time in which NATS could not be heard, or in which the stream was ours, says nothing of a rival. */
  forget(): void {
    this.#quiet = this.#haltedAt = undefined;
  }

  /** Notes where a rival's stream ends, and says whether to take it over. */
  observe(sequence: number): "wait" | "take over" {
    const { upToDate, caughtUpAt = 0 } = this.#health;
    if (upToDate && caughtUpAt > (this.#haltedAt ?? Infinity)) return "take over";
    if (this.#quiet?.sequence !== sequence) this.#quiet = { since: performance.now(), sequence };
    return performance.now() - this.#quiet.since > this.#patienceMs ? "take over" : "wait";
  }

  /** Whether to keep our own halt out of the stream for now, so that edges do not halt just before a standby goes on. */
  mayTakeOverFromUs(haltedAt: string): boolean {
    const isOffering = performance.now() - this.#offeredAt < OFFER_MS;
    return isOffering && Date.now() - Date.parse(haltedAt) < Math.max(this.#patienceMs, FRESH_MS);
  }
}
