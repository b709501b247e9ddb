import { randomBytes } from "node:crypto";
import { setMaxListeners } from "node:events";
import { hostname } from "node:os";
import { crc32 } from "node:zlib";
import { LRUCache } from "lru-cache";
import { z } from "zod";
import type { Peers, Term } from "../consumers/peers.ts";
import { rest } from "../model/timing/rest.ts";
import type { Bucket, Entry } from "./bucket.ts";

const BEAT_MS = 1500;
/** A term runs for this long after its last stored beat was sent. */
const TERM_MS = 6000;
/**
 * A term has ended once its beat has been seen to stand still for this long. That beat was sent before it was first
 * seen, so the term's owner stopped posting earlier, by its own clock, and no two clocks have to agree.
 */
const SILENCE_MS = TERM_MS + 1500;
/** A gateway that has been silent for this long is no longer waited for, as one that may serve a consumer. */
const ABSENT_MS = 60_000;
const LOOK_MS = 250;
const FAREWELL_MS = 1000;

const beatSchema = z.object({
  /** Absent once the gateway has stopped. */
  term: z.string().optional(),
  /** The places that it cannot get consumers past. */
  stuck: z.array(z.number()),
});

type Beat = Partial<z.infer<typeof beatSchema>> & Pick<Entry, "revision" | "writtenAt">;

class OwnTerm implements Term {
  readonly id: string;
  readonly #ending = new AbortController();
  readonly ended: AbortSignal = this.#ending.signal;
  #until = 0;
  #timer: NodeJS.Timeout | undefined;

  constructor(id: string) {
    this.id = id;
    setMaxListeners(0, this.ended);
  }

  isRunning(): boolean {
    return !this.ended.aborted && performance.now() < this.#until;
  }

  extend(until: number): void {
    this.#until = until;
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.end(), until - performance.now()).unref();
  }

  end(): void {
    this.#ending.abort();
  }
}

/** Each gateway rewrites one key, `gateway.<id>`, to show that it is alive and to say where it is stuck. */
export class Presence implements Peers {
  term: OwnTerm | undefined;
  readonly #bucket: Bucket;
  /** The same after a restart, so that the next run's first beat ends the last run's term. */
  readonly #id: string;
  readonly #stopping = new AbortController();
  /** Many consumers ask the same of the same gateways. */
  readonly #beats = new LRUCache<string, Promise<Beat | undefined>>({ max: 10_000, ttl: LOOK_MS });
  readonly #listed = new LRUCache<"keys", Promise<string[]>>({ max: 1, ttl: LOOK_MS });
  /** For each gateway: its last beat, when that was first seen, and when a read that began later last found it there. */
  readonly #watched = new LRUCache<string, { revision: number; firstAt: number; lastAt: number }>({ max: 10_000 });
  #beating: Promise<void> | undefined;

  constructor(bucket: Bucket, directoryId: number) {
    this.#bucket = bucket;
    // Machines that were made from one image may have copies of one directory.
    this.#id = `${directoryId}-${crc32(hostname())}`;
  }

  /** Resolves once the first beat is stored. */
  async start(stuckPlaces: () => number[]): Promise<void> {
    if (this.#beating) return;
    await this.#beat(stuckPlaces());
    this.#beating = this.#keepBeating(stuckPlaces);
  }

  /** Lets the others take over at once. */
  async stop(): Promise<void> {
    this.#stopping.abort();
    const farewell = this.#beating?.then(() => this.#write({ stuck: [] })).catch(() => {});
    const waiting = new AbortController();
    await Promise.race([farewell, rest(FAREWELL_MS, waiting.signal)]);
    waiting.abort();
    this.term?.end();
  }

  async isRunning(termId: string): Promise<boolean> {
    const key = keyOf(termId.split(".")[0]!);
    // A term that has only just begun is not in a beat that was read a moment ago.
    if ((await this.#read(key))?.term !== termId && (await this.#fetch(key))?.term !== termId) return false;
    const { firstAt = 0, lastAt = 0 } = this.#watched.get(key) ?? {};
    return lastAt - firstAt < SILENCE_MS;
  }

  async mayPass(place: number): Promise<boolean> {
    for await (const { beat, isAbsent } of this.#others()) if (!isAbsent && !beat.stuck?.includes(place)) return true;
    return false;
  }

  /** Erases the keys of gateways that have gone. */
  async sweep(): Promise<void> {
    for await (const { beat, isAbsent } of this.#others()) if (isAbsent) await this.#bucket.erase(beat);
  }

  async *#others(): AsyncGenerator<{ beat: Beat; isAbsent: boolean }> {
    const own = keyOf(this.#id);
    const { writtenAt: now = 0 } = (await this.#read(own)) ?? {};
    if (!this.#listed.has("keys")) this.#listed.set("keys", this.#bucket.keys(keyOf("*")));
    for (const key of (await this.#listed.get("keys", { allowStale: true })) ?? []) {
      const beat = key === own ? undefined : await this.#read(key);
      if (beat) yield { beat, isAbsent: now - beat.writtenAt > ABSENT_MS };
    }
  }

  async #keepBeating(stuckPlaces: () => number[]): Promise<void> {
    const { signal } = this.#stopping;
    for (let delayMs = BEAT_MS; ;) {
      await rest(delayMs, signal);
      if (signal.aborted) return;
      delayMs = await this.#beat(stuckPlaces()).then(
        () => BEAT_MS,
        () => LOOK_MS,
      );
    }
  }

  /** A term that has lapsed is never taken up again, since another gateway may have acted on its end. */
  async #beat(stuck: number[]): Promise<void> {
    const running = this.term?.isRunning() ? this.term : undefined;
    const term = running ?? new OwnTerm(`${this.#id}.${randomBytes(6).toString("hex")}`);
    const sentAt = performance.now();
    await this.#write({ term: term.id, stuck });
    if (running?.isRunning() === false) return this.#beat(stuck);
    term.extend(sentAt + TERM_MS);
    this.term = term;
  }

  async #write({ term, stuck }: z.infer<typeof beatSchema>): Promise<void> {
    // A place that is left out only keeps an answer retryable. A beat that is too long would not be stored at all.
    const fitting = stuck.slice(0, this.#bucket.limit / 16);
    await this.#bucket.put(keyOf(this.#id), Buffer.from(JSON.stringify({ term, stuck: fitting })));
  }

  #read(key: string): Promise<Beat | undefined> {
    const beat = this.#beats.get(key);
    if (beat) return beat;
    const fetched = this.#fetch(key);
    this.#beats.set(key, fetched);
    return fetched;
  }

  async #fetch(key: string): Promise<Beat | undefined> {
    const askedAt = performance.now();
    const entry = await this.#bucket.get(key);
    if (entry?.value === undefined) return undefined;
    const { revision, writtenAt, value } = entry;
    const watched = this.#watched.get(key);
    this.#watched.set(key, {
      revision,
      firstAt: watched?.revision === revision ? watched.firstAt : performance.now(),
      lastAt: askedAt,
    });
    return { ...beatSchema.safeParse(JSON.parse(value.toString())).data, revision, writtenAt };
  }
}

const keyOf = (gateway: string): string => `gateway.${gateway}`;
