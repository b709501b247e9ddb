import { randomBytes } from "node:crypto";
import { millis } from "@nats-io/transport-node";
import type { Logger } from "pino";
import type { Health } from "../feed/delivery/subscription.ts";
import type { Log } from "../log/log.ts";
import { Refusal } from "../model/errors.ts";
import { Halt } from "../model/halts.ts";
import type { PublisherStatus } from "../model/status.ts";
import { rest } from "../model/timing/rest.ts";
import type { NatsAddress } from "./address.ts";
import { Link } from "./link.ts";
import { LogTail } from "./log-tail.ts";
import { provision } from "./provision.ts";
import type { StreamLimits } from "./provision.ts";
import { Relay, haltedLines } from "./relay.ts";
import { StreamWriter } from "./stream-writer.ts";

const RETRY_MS = 250;
/** A rival that has been silent for this share of the stream timeout is taken for dead, before any edge stalls. */
const TAKEOVER_SHARE = 0.5;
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
  /** Since when nothing has shown a rival to be alive, while the stream could be read and ended at `sequence`. */
  #quiet: { readonly since: number; readonly sequence: number } | undefined;
  /** When the log was first seen to lack the stream's end. */
  #behindSince: number | undefined;

  constructor(address: NatsAddress, options: PublisherOptions) {
    this.#link = new Link(address);
    this.#options = options;
    this.#id = `${options.directoryId}.${randomBytes(4).toString("hex")}`;
    this.#link.on("pulse", ({ publisher }) => {
      if (publisher !== this.#id) this.#quiet = undefined;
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
        const failure = error instanceof Refusal ? error : this.#link.judge(error);
        this.#quiet = undefined;
        this.#report(failure instanceof Halt ? "stuck" : "connecting", failure.message);
      });
      await rest(RETRY_MS, signal);
    }
  }

  async #publish(): Promise<void> {
    const { log, health } = this.#options;
    const stream = await this.#link.open();
    const info = await provision(stream, this.#options);
    const last = await stream.last(info.state.first_seq, info.state.last_seq);
    const isOurs = last === undefined || this.#isOurs(last.publisher);
    if (!isOurs && !this.#hasOutlasted(last.sequence)) {
      const problem = `Another publisher is writing to stream ${stream.name}. This one writes nothing, and takes over if that one falls silent.`;
      return this.#report("fenced", problem);
    }

    const writer = new StreamWriter(stream, info, last, this.#id, log.excluded.patterns);
    const tail = await this.#findPlace(last?.to);
    if (tail instanceof Halt) {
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
    this.#relay = new Relay({ stream, writer, tail, log, health, maxAgeMs, deleted, publisher: this.#id });
    await this.#relay.run(this.#stopped.signal, () => {
      this.#hasWritten = true;
      this.#report("publishing");
    });
  }

  /** An earlier run on this directory is dead, since the directory is locked. One that comes later has a copy of it. */
  #isOurs(publisher: string): boolean {
    return publisher === this.#id || (!this.#hasWritten && publisher.startsWith(`${this.#options.directoryId}.`));
  }

  #hasOutlasted(sequence: number): boolean {
    if (this.#quiet?.sequence !== sequence) this.#quiet = { since: performance.now(), sequence };
    return performance.now() - this.#quiet.since > this.#options.streamTimeoutMs * TAKEOVER_SHARE;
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
      const wayOn = `Nothing is published. Either rebuild the log on an empty --data-dir, from a source that has that position, with --start earliest; or start the stream anew, with a gap for its readers: nats stream purge ${natsStream}`;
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
