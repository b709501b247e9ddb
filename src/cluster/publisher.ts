import { randomBytes } from "node:crypto";
import { millis } from "@nats-io/transport-node";
import type { Logger } from "pino";
import type { Health } from "../feed/delivery/subscription.ts";
import type { Log } from "../log/log.ts";
import { Refusal } from "../model/errors.ts";
import { lossOfUnknownTables } from "../model/gap.ts";
import { Halt } from "../model/halts.ts";
import type { PublisherStatus } from "../model/status.ts";
import { rest } from "../model/timing/rest.ts";
import type { NatsAddress } from "./address.ts";
import { Link } from "./link.ts";
import { LogTail } from "./log-tail.ts";
import { isFull, provision } from "./provision.ts";
import type { StreamLimits } from "./provision.ts";
import { Relay, haltedLines } from "./relay.ts";
import { Rivals } from "./rivals.ts";
import { StreamWriter } from "./stream-writer.ts";
import type { Stream } from "./stream.ts";

const RETRY_MS = 250;
const LOG_LEVELS = { connecting: "warn", publishing: "info", fenced: "error", stuck: "error" } as const;

interface PublisherOptions extends StreamLimits {
  readonly log: Log;
  readonly health: Health;
  readonly logger: Logger;
  readonly natsStream: string;
  readonly streamTimeoutMs: number;
  /** The same for every run on one data directory. */
  readonly directoryId: number;
}

/**
 * Keeps the stream a copy of the log. It stores no position: after any failure it reads the stream's last message, and
 * goes on from there. Nothing that happens here halts the gateway.
 */
export class Publisher {
  readonly #options: PublisherOptions;
  readonly #link: Link;
  readonly #id: string;
  readonly #stopped = new AbortController();
  #hasWritten = false;
  #state: Pick<PublisherStatus, "state" | "problem"> = { state: "connecting" };
  #relay: Relay | undefined;
  readonly #rivals: Rivals;
  /** The connection on which offers are heard. */
  #listeningOn: Stream | undefined;
  /** Where the stream ends, while the log does not hold that. */
  #stuckAt: string | undefined;
  /** An operator's consent to a gap after that very checkpoint. */
  #permit: { readonly after: string; readonly toNow: boolean } | undefined;
  /** When the log was first seen to lack the stream's end. */
  #behindSince: number | undefined;

  constructor(address: NatsAddress, options: PublisherOptions) {
    this.#link = new Link(address);
    this.#options = options;
    this.#id = `${options.directoryId}.${randomBytes(4).toString("hex")}`;
    this.#rivals = new Rivals(options.health, options.streamTimeoutMs);
    this.#link.on("pulse", (pulse) => {
      if (pulse.publisher !== this.#id) this.#rivals.onPulse(pulse);
    });
  }

  /** The lowest address of the log that it has yet to read. */
  get neededAddress(): number {
    return this.#state.state === "fenced" ? Infinity : (this.#relay?.address ?? 0);
  }

  status(): PublisherStatus {
    const { log, natsStream: stream } = this.#options;
    const { address = 0, sequence = null, checkpoint = null } = this.#relay ?? {};
    return { stream, ...this.#state, sequence, checkpoint, lagBytes: Math.min(log.end - address, log.bytes) };
  }

  /** The operator's act. Says whether it was stuck in a way that a gap leads past. */
  acceptGap(toNow: boolean): boolean {
    const after = this.#state.state === "stuck" ? this.#stuckAt : undefined;
    this.#permit = after === undefined ? undefined : { after, toNow };
    return after !== undefined;
  }

  start(): void {
    void this.#run();
  }

  async stop(): Promise<void> {
    this.#stopped.abort();
    await this.#link.close();
  }

  async #run(): Promise<void> {
    const { signal } = this.#stopped;
    while (!signal.aborted) {
      await this.#publish().catch((error: unknown) => {
        this.#rivals.forget();
        this.#stuckAt = undefined;
        if (isFull(error)) {
          const remedy =
            "Raise its limits or the account's, or let it drop old messages: nats stream edit --discard old";
          return this.#report(
            "stuck",
            `Stream ${this.#options.natsStream} is full (${error.message}). ${remedy} ${this.#options.natsStream}`,
          );
        }
        const failure = error instanceof Refusal ? error : this.#link.judge(error);
        this.#report(failure instanceof Halt ? "stuck" : "connecting", failure.message);
      });
      await rest(RETRY_MS, signal);
    }
  }

  async #publish(): Promise<void> {
    const { log, health } = this.#options;
    const stream = await this.#link.open();
    if (this.#listeningOn !== stream) stream.onOffer(() => this.#rivals.onOffer());
    this.#listeningOn = stream;
    const info = await provision(stream, this.#options);
    const last = await stream.last(info.state.first_seq, info.state.last_seq);
    const isOurs = last === undefined || this.#isOurs(last.publisher);
    if (!isOurs && this.#rivals.observe(last.sequence) === "wait") {
      // One that is still catching up offers too, or a halt in that moment would reach every edge.
      if (!health.halted) stream.offer();
      const problem = `Another publisher is writing to stream ${stream.name}. This one writes nothing, and takes over if that one falls silent or fails alone.`;
      return this.#report("fenced", problem);
    }

    const writer = new StreamWriter(stream, info, last, this.#id, log);
    const tail = await this.#findPlace(last?.to);
    this.#stuckAt = tail instanceof Halt ? last?.to : undefined;
    if (tail instanceof Halt) {
      if (this.#permit && this.#permit.after === last?.to) return this.#writeGap(writer, tail, this.#permit.toNow);
      this.#report("stuck", tail.message);
      // Edges are told, unless the stream is another publisher's, who may yet return.
      if (!isOurs || last?.body.includes(tail.message)) return;
      const { reason, message, details } = tail;
      return writer.write(haltedLines(writer.checkpoint, { reason, message, details }));
    }
    if (tail === undefined && (last?.to !== undefined || !health.halted)) return;
    if (last === undefined && info.state.last_seq > 0) {
      this.#options.logger.warn(`Stream ${stream.name} has been emptied, so it starts again where the log does.`);
    }
    const [maxAgeMs, deleted] = [millis(info.config.max_age), info.state.num_deleted ?? 0];
    this.#relay = new Relay({
      stream,
      writer,
      tail,
      log,
      health,
      maxAgeMs,
      deleted,
      publisher: this.#id,
      rivals: this.#rivals,
    });
    await this.#relay.run(this.#stopped.signal, () => {
      this.#hasWritten = true;
      this.#report("publishing");
    });
    this.#rivals.forget();
  }

  /** An earlier run on this directory is dead, since we hold its lock. Once we have written, another such id is a copy's. */
  #isOurs(publisher: string): boolean {
    return publisher === this.#id || (!this.#hasWritten && publisher.startsWith(`${this.#options.directoryId}.`));
  }

  /** Goes on from the oldest change in the log, or from its end, and tells the stream's readers of the gap. */
  async #writeGap(writer: StreamWriter, { reason }: Halt, toNow: boolean): Promise<void> {
    const { log, logger } = this.#options;
    const tail = toNow ? await LogTail.after(log, log.tip!.checkpoint) : LogTail.fromEarliest(log);
    const gap = { at: new Date().toISOString(), reason, ...lossOfUnknownTables(null) };
    await writer.write(tail.positionAfter(gap, reason === "source_identity_mismatch"));
    this.#permit = this.#stuckAt = undefined;
    logger.warn({ reason }, "An operator has accepted a gap in the stream.");
  }

  /** Gives nothing while the log has yet to get there. */
  async #findPlace(checkpoint: string | undefined): Promise<LogTail | Halt | undefined> {
    const { log, health, natsStream } = this.#options;
    if (log.tip === undefined) return undefined;
    try {
      const tail = checkpoint === undefined ? LogTail.fromEarliest(log) : await LogTail.after(log, checkpoint);
      this.#behindSince = undefined;
      return tail;
    } catch (error) {
      if (!(error instanceof Refusal) || !error.code.startsWith("checkpoint_")) throw error;
      if (error.code === "checkpoint_ahead" && (health.caughtUpAt ?? 0) <= (this.#behindSince ??= Date.now())) {
        return this.#report("connecting", `The log has yet to reach the end of stream ${natsStream}.`);
      }
      const wayOn = `Nothing is published. Either rebuild the log on an empty --data-dir, from a source that has that position, with --start earliest; or go on with a gap for its readers: tailrace resume --accept-gap`;
      return error.code === "checkpoint_expired"
        ? new Halt("data_gap", `The publisher's log does not reach back to the end of stream ${natsStream}. ${wayOn}`)
        : new Halt(
            "source_identity_mismatch",
            `Stream ${natsStream} holds another source, history or capture than the publisher's log. ${wayOn}`,
          );
    }
  }

  #report(state: PublisherStatus["state"], problem?: string): undefined {
    if (this.#stopped.signal.aborted || (state === this.#state.state && problem === this.#state.problem)) return;
    this.#state = { state, problem };
    this.#options.logger[LOG_LEVELS[state]]({ publisher: state }, problem ?? "Publishing.");
  }
}
