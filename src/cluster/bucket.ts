import { DiscardPolicy, JetStreamApiCodes, JetStreamApiError, StorageType } from "@nats-io/jetstream";
import type { StoredMsg } from "@nats-io/jetstream";
import { headers } from "@nats-io/transport-node";
import { AccessDenied } from "../consumers/shared-consumers.ts";
import { Refusal } from "../model/errors.ts";
import type { NatsAddress } from "./address.ts";
import { Link, isForbidden } from "./link.ts";
import { addStream, isMissing } from "./provision.ts";
import type { Stream } from "./stream.ts";

const LARGEST_VALUE = 1 << 20;
const HEADER_ROOM = 512;
/** For an account that must give every stream a limit. */
const LIMITED_BYTES = 1e9;
const NEEDS_LIMIT = /max bytes/;
const UNAVAILABLE = 503;
const OPERATION_HEADER = "KV-Operation";
const CONFLICTS: number[] = [
  JetStreamApiCodes.StreamWrongLastSequence,
  JetStreamApiCodes.StreamWrongLastSequenceUnknown,
];

export interface Entry {
  readonly key: string;
  /** Its place in the bucket's stream, so it orders the writes of all keys. */
  readonly revision: number;
  /** By the server's clock. */
  readonly writtenAt: number;
  /** Missing if the key has been deleted. */
  readonly value: Buffer | undefined;
}

/**
 * The key-value bucket that holds a feed's consumers. It is used through the stream that backs it, since every read
 * must come from the stream's leader, and an edge should need no JetStream consumer to watch it.
 * Every failure is a retryable refusal.
 */
export class Bucket {
  readonly name: string;
  /** The most bytes in a value, once it is open. */
  limit = LARGEST_VALUE;
  readonly #link: Link;
  readonly #streamName: string;
  readonly #prefix: string;
  readonly #mayCreate: boolean;

  constructor(address: NatsAddress, mayCreate: boolean) {
    this.name = `${address.stream}-consumers`;
    this.#link = new Link(address);
    this.#streamName = `KV_${this.name}`;
    this.#prefix = `$KV.${this.name}.`;
    this.#mayCreate = mayCreate;
  }

  /** Finds the bucket, or creates it. Gives what tells it from an earlier one of its name, and its last revision. */
  inspect(): Promise<{ created: string; revision: number }> {
    return this.#use(async (feed) => {
      const { created, config, state } = await feed.api.streams.info(this.#streamName).catch((error: unknown) => {
        if (!isMissing(error) || !this.#mayCreate) throw error;
        return this.#create(feed);
      });
      const limits = [LARGEST_VALUE, feed.connection.info?.max_payload ?? 0, config.max_msg_size];
      this.limit = Math.max(Math.min(...limits.filter((limit) => limit > 0)) - HEADER_ROOM, HEADER_ROOM);
      return { created, revision: state.last_seq };
    });
  }

  get(key: string): Promise<Entry | undefined> {
    return this.#read({ last_by_subj: this.#prefix + key });
  }

  /** The first entry that was written after a revision, among the keys that match a pattern. */
  next(pattern: string, after: number): Promise<Entry | undefined> {
    const query = { seq: after + 1, next_by_subj: this.#prefix + pattern };
    return this.#read(query);
  }

  keys(pattern: string): Promise<string[]> {
    return this.#use(async ({ api }) => {
      const { state } = await api.streams.info(this.#streamName, { subjects_filter: this.#prefix + pattern });
      return Object.keys(state.subjects ?? {}).map((subject) => subject.slice(this.#prefix.length));
    });
  }

  /**
   * Gives the new revision. With `expected` (0 for a key that has never been written), gives nothing and changes nothing
   * unless that is still the key's revision. With no value, leaves a marker that the key has been deleted.
   */
  put(key: string, value: Buffer | undefined, expected?: number): Promise<number | undefined> {
    return this.#use(async ({ api }) => {
      const options = { headers: headers(), expect: { lastSubjectSequence: expected } };
      if (value === undefined) options.headers.set(OPERATION_HEADER, "DEL");
      try {
        return (await api.jetstream().publish(this.#prefix + key, value, options)).seq;
      } catch (error) {
        if (error instanceof JetStreamApiError && CONFLICTS.includes(error.code)) return undefined;
        throw error;
      }
    });
  }

  /** Removes one entry, and leaves no marker. */
  async erase({ revision }: Pick<Entry, "revision">): Promise<void> {
    await this.#use(({ api }) => api.streams.deleteMessage(this.#streamName, revision, false));
  }

  close(): Promise<void> {
    return this.#link.close();
  }

  #read(query: Parameters<Stream["api"]["streams"]["getMessage"]>[1]): Promise<Entry | undefined> {
    return this.#use(async ({ api }) => {
      const stored = await api.streams.getMessage(this.#streamName, query);
      return stored ? this.#toEntry(stored) : undefined;
    });
  }

  #toEntry({ subject, seq, time, header, data }: StoredMsg): Entry {
    const value = header?.has(OPERATION_HEADER) ? undefined : Buffer.from(data.buffer, data.byteOffset, data.length);
    return { key: subject.slice(this.#prefix.length), revision: seq, writtenAt: time.getTime(), value };
  }

  /** With as many replicas as the feed's stream has. */
  async #create(feed: Stream): ReturnType<typeof addStream> {
    const config = {
      name: this.#streamName,
      description: `The named consumers of Tailrace feed ${feed.name}`,
      subjects: [`${this.#prefix}>`],
      storage: StorageType.File,
      discard: DiscardPolicy.New,
      max_msgs_per_subject: 1,
      allow_rollup_hdrs: true,
      num_replicas: (await feed.info()).config.num_replicas,
    };
    return feed.api.streams
      .add(config)
      .catch((error: unknown) => {
        if (!(error instanceof JetStreamApiError) || !NEEDS_LIMIT.test(error.message)) throw error;
        return addStream(feed, config, LIMITED_BYTES, true);
      })
      .catch((error: unknown) => {
        if (!(error instanceof JetStreamApiError) || error.status === UNAVAILABLE) throw error;
        throw new AccessDenied(`NATS would not create bucket ${this.name}, for named consumers (${error.message}).`);
      });
  }

  async #use<T>(work: (feed: Stream) => Promise<T>): Promise<T> {
    try {
      return await work(await this.#link.open());
    } catch (error) {
      if (error instanceof Refusal) throw error;
      if (isForbidden(error)) {
        throw new AccessDenied(
          `This gateway's NATS account may not use bucket ${this.name}, so it shares no named consumers. See docs/scaling.md for the permissions.`,
        );
      }
      const problem = isMissing(error) ? "The publisher has yet to create it." : this.#link.judge(error).message;
      throw new Refusal(
        "unavailable",
        `Named consumers are in bucket ${this.name}, which cannot be used just now. ${problem}`,
      );
    }
  }
}
