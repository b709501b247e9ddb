import type { Log } from "../../log/log.ts";
import type { Refusal } from "../../model/errors.ts";
import type { CheckpointMessage, HaltedMessage } from "../../model/messages.ts";
import type { Supervisor } from "../../supervisor/supervisor.ts";
import type { Messages, Reader } from "../reader.ts";
import type { Share } from "../shares/shares.ts";

/** Further behind than this, a subscriber is replaying, and gives way to live ones. */
const LIVE_BYTES = 16 << 20;

export type Transport = "ws" | "sse" | "poll";

/** What the feed needs to know of the pipeline. */
export type Health = Pick<Supervisor, "state" | "upToDate" | "halted" | "caughtUpAt" | "on">;

/** Why a subscription ends before its feed does: it is refused, its subscriber has left, or the gateway is stopping. */
export type Ending = Refusal | "left" | "shutdown";

interface SubscriptionContext {
  readonly log: Log;
  readonly health: Health;
}

/** One subscriber, from its request until its stream or page ends. */
export class Subscription {
  readonly share: Share;
  readonly transport: Transport;
  readonly since = Date.now();
  /** Missing only on a feed that halted before it ever streamed. */
  readonly reader: Reader | undefined;
  /** For the message that opens a stream, or for the page. Undefined if there are none. */
  warnings: string[] | undefined;
  ending: Ending | undefined;
  readonly #context: SubscriptionContext;
  readonly #onClose: () => void;
  #waiting = false;

  constructor(
    context: SubscriptionContext,
    share: Share,
    transport: Transport,
    reader: Reader | undefined,
    onClose: () => void,
  ) {
    this.#context = context;
    this.share = share;
    this.transport = transport;
    this.reader = reader;
    this.#onClose = onClose;
  }

  get lagBytes(): number {
    return this.#waiting ? 0 : this.logEnd - (this.reader?.address ?? 0);
  }

  /** The address at which the log ends. */
  get logEnd(): number {
    return this.#context.log.end;
  }

  get upToDate(): boolean {
    return this.#context.health.upToDate && this.reader !== undefined && this.reader.atTip && this.reader.converged;
  }

  /** Waits for its turn, then reads a batch. */
  async read(): Promise<Messages> {
    await this.share.turn(this.lagBytes < LIVE_BYTES, this.reader?.hasWhere);
    return this.ending === undefined && this.reader ? this.reader.read() : [];
  }

  /** Resolves when there may be something new to say. */
  async wait(): Promise<void> {
    if (this.ending !== undefined || this.#context.health.halted) return;
    this.#waiting = true;
    await this.reader?.wait();
    this.#waiting = false;
  }

  checkpointMessage({ checkpoint }: Reader): CheckpointMessage {
    return { type: "checkpoint", checkpoint, upToDate: this.upToDate, state: this.#context.health.state };
  }

  /** There is one once the feed has halted and the subscriber has all that the log holds. */
  haltedMessage(): HaltedMessage | undefined {
    const { halted } = this.#context.health;
    if (halted === undefined || this.reader?.atTip === false) return undefined;
    return { type: "halted", checkpoint: this.reader?.checkpoint ?? null, reason: halted.reason };
  }

  /** The first reason stands. */
  end(ending: Ending): void {
    this.ending ??= ending;
    this.reader?.wake();
  }

  close(): void {
    this.reader?.close();
    this.#onClose();
  }
}
