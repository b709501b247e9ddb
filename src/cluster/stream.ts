import { randomUUID } from "node:crypto";
import { AckPolicy, DeliverPolicy } from "@nats-io/jetstream";
import type { JetStreamClient, JetStreamManager, StreamInfo } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import type { NatsConnection } from "@nats-io/transport-node";
import { feedSubject, headersOf, pulseSubject, readParcel } from "./format.ts";
import type { Parcel, Pulse, ReceivedParcel } from "./format.ts";

export const REQUEST_TIMEOUT_MS = 3000;

const OFFER = '{"standby":true}';

/** Messages asked for at once. None is over a megabyte, so this bounds a reader's memory. */
const FETCH_MESSAGES = 32;
const FETCH_MS = 1000;
/** NATS removes the consumer of a reader that has gone for this long. */
const ABANDONED_MS = 30_000;

/** The feed's stream in JetStream. Failures are the client's own, for `Link.judge`. */
export class Stream {
  readonly name: string;
  readonly connection: NatsConnection;
  readonly api: JetStreamManager;
  readonly #client: JetStreamClient;

  constructor(connection: NatsConnection, api: JetStreamManager, name: string) {
    this.name = name;
    this.connection = connection;
    this.api = api;
    this.#client = api.jetstream();
  }

  info(): Promise<StreamInfo> {
    return this.api.streams.info(this.name);
  }

  /** The first parcel at or after a sequence. */
  async next(sequence: number): Promise<ReceivedParcel | undefined> {
    const query = { seq: sequence, next_by_subj: feedSubject(this.name) };
    const stored = await this.api.streams.getMessage(this.name, query);
    if (stored === null) return undefined;
    return readParcel(stored.seq, stored.header, stored.data) ?? this.next(stored.seq + 1);
  }

  /** The last parcel from `first` to `last`. */
  async last(first: number, last: number): Promise<ReceivedParcel | undefined> {
    for (let seq = last; seq >= Math.max(first, 1); seq--) {
      const stored = await this.api.streams.getMessage(this.name, { seq });
      const parcel = stored && readParcel(seq, stored.header, stored.data);
      if (parcel) return parcel;
    }
    return undefined;
  }

  /** Stores the parcel at its sequence, or fails: of two writers that both expect to be next, one is refused. */
  async append(parcel: Parcel): Promise<void> {
    await this.#client.publish(feedSubject(this.name), parcel.body, {
      headers: headersOf(parcel),
      expect: { streamName: this.name, lastSequence: parcel.sequence - 1 },
    });
  }

  pulse(pulse: Pulse): void {
    this.connection.publish(pulseSubject(this.name), JSON.stringify(pulse));
  }

  /** A standby's word that it has not halted. It shares the pulse's subject and permissions, and edges pass over it. */
  offer(): void {
    this.connection.publish(pulseSubject(this.name), OFFER);
  }

  onOffer(listener: () => void): void {
    this.connection.subscribe(pulseSubject(this.name), {
      callback: (error, message) => {
        if (!error && message.string() === OFFER) listener();
      },
    });
  }

  /** Parcels from a sequence on, and "quiet" for each second with none. Any may be lost on the way. */
  async *read(sequence: number, signal: AbortSignal): AsyncGenerator<ReceivedParcel | "quiet"> {
    const info = await this.api.consumers.add(this.name, {
      name: `tailrace-${randomUUID()}`,
      deliver_policy: DeliverPolicy.StartSequence,
      opt_start_seq: sequence,
      ack_policy: AckPolicy.None,
      inactive_threshold: nanos(ABANDONED_MS),
      mem_storage: true,
      num_replicas: 1,
    });
    const consumer = this.#client.consumers.getConsumerFromInfo(info);
    try {
      while (!signal.aborted) {
        const messages = await consumer.fetch({ max_messages: FETCH_MESSAGES, expires: FETCH_MS });
        // A fetch that is cut off with its connection never ends by itself.
        const overdue = setTimeout(() => messages.stop(), FETCH_MS + REQUEST_TIMEOUT_MS).unref();
        try {
          for await (const { seq, headers, data } of messages) {
            const parcel = readParcel(seq, headers, data);
            if (parcel) yield parcel;
          }
        } finally {
          clearTimeout(overdue);
        }
        if (messages.getReceived() === 0) yield "quiet";
      }
    } finally {
      consumer.delete().catch(() => {});
    }
  }
}
