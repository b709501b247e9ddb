import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Logger } from "pino";
import { decodeRecord, encodeRecord, seal, unseal } from "../consumers/record-format.ts";
import { bodyIdsOf } from "../consumers/record.ts";
import type { ConsumerRecord } from "../consumers/record.ts";
import type { SharedStore } from "../consumers/shared-consumers.ts";
import type { Body, Stored } from "../consumers/store.ts";
import { Refusal } from "../model/errors.ts";
import { Turns } from "../model/timing/turns.ts";
import type { NatsAddress } from "./address.ts";
import { Bucket } from "./bucket.ts";
import type { Entry } from "./bucket.ts";
import { Presence } from "./presence.ts";

/*
 * The bucket's keys, with `=` for each dot in a name:
 *   consumer.<name>           the sealed record or, if that is too long for one value, `body <id>`
 *   body.<name>.<id>.<n>      piece n of a sealed body, after one byte that says whether more pieces follow
 *   gateway.<id>              see presence.ts
 * A body is written before the record that refers to it, and erased after the record that no longer does.
 */
const OVERFLOW = /^body (\S+)$/;
const LONGEST_OVERFLOW = 64;
const STALE_MS = { retry: 100, patience: 3000 };
const SWEEP_PERIOD_MS = 60_000;

const tokenOf = (name: string): string => name.replaceAll(".", "=");
const nameOf = (token: string): string => token.replaceAll("=", ".");
const recordKey = (name: string): string => `consumer.${tokenOf(name)}`;
const pieceKey = (name: string, id: string, piece: number): string => `body.${tokenOf(name)}.${id}.${piece}`;
const ignore = (): void => {};

interface InBucket extends Stored {
  /** The body that holds the record itself. */
  readonly overflowId?: string;
}

const usedIds = (stored: InBucket | undefined): string[] =>
  stored ? [...bodyIdsOf(stored.record), ...(stored.overflowId ? [stored.overflowId] : [])] : [];

interface BucketStoreOptions {
  readonly directoryId: number;
  readonly isEdge: boolean;
  readonly logger: Logger;
}

/** Keeps consumers in JetStream's key-value store, for every gateway on one stream. */
export class BucketStore implements SharedStore {
  readonly directoryId: number;
  readonly peers: Presence;
  readonly #options: BucketStoreOptions;
  readonly #bucket: Bucket;
  readonly #watching = new Turns();
  /** The bucket as far as `changedNames` has reported it. */
  #seen: { readonly created?: string; readonly revision: number } = { revision: 0 };
  /** The revision at which each consumer was last read or written. */
  readonly #revisions = new Map<string, number>();
  #sweeping: NodeJS.Timeout | undefined;

  constructor(address: NatsAddress, options: BucketStoreOptions) {
    this.#options = options;
    this.directoryId = options.directoryId;
    this.#bucket = new Bucket(address, !options.isEdge);
    this.peers = new Presence(this.#bucket, options.directoryId);
  }

  async open(stuckPlaces: () => number[]): Promise<void> {
    await this.#bucket.inspect();
    await this.#bucket.next("consumer.*", 0);
    await this.peers.start(stuckPlaces);
    if (!this.#options.isEdge)
      this.#sweeping ??= setInterval(() => void this.sweep().catch(ignore), SWEEP_PERIOD_MS).unref();
  }

  async close(): Promise<void> {
    clearInterval(this.#sweeping);
    await this.peers.stop();
    await this.#bucket.close();
  }

  changedNames(): Promise<string[]> {
    return this.#watching.take(async () => {
      const now = await this.#bucket.inspect();
      const mayBeAnother = now.created !== this.#seen.created;
      const known = mayBeAnother ? [...this.#revisions.keys()] : [];
      const changed: string[] = [];
      for (let after = mayBeAnother ? 0 : this.#seen.revision; after < now.revision;) {
        const entry = await this.#bucket.next("consumer.*", after);
        if (entry === undefined) break;
        changed.push(nameOf(entry.key.split(".")[1]!));
        after = entry.revision;
      }
      const lost = known.filter((name) => !changed.includes(name));
      if (lost.length > 0) {
        const message = `Bucket ${this.#bucket.name} has been made anew, and the consumers that it had are gone.`;
        this.#options.logger.error({ consumers: lost }, message);
      }
      for (const name of lost) this.#revisions.delete(name);
      this.#seen = now;
      return [...changed, ...lost];
    });
  }

  async load(name: string): Promise<InBucket | undefined> {
    const entry = await this.#readRecord(name);
    if (entry?.value === undefined) return undefined;
    const { value, revision } = entry;
    const overflowId = OVERFLOW.exec(value.toString("latin1", 0, LONGEST_OVERFLOW))?.[1];
    const bytes = overflowId === undefined ? value : await this.#readPieces(name, overflowId);
    // Pieces go missing when the record is replaced. If it has not been, it is damaged, which decoding finds.
    if (bytes === undefined && (await this.#bucket.get(recordKey(name)))?.revision !== revision) return this.load(name);
    return { record: decodeRecord(name, bytes ?? value).record, revision, overflowId };
  }

  async save(
    name: string,
    record: ConsumerRecord,
    previous?: InBucket,
    bodies: readonly Body[] = [],
  ): Promise<InBucket | undefined> {
    const marker = previous ? undefined : await this.#bucket.get(recordKey(name));
    if (marker?.value !== undefined) return undefined;
    for (const body of bodies) await this.#writePieces(name, body.id, seal(await body.read()));
    const bytes = encodeRecord(record);
    const overflowId = bytes.length > this.#bucket.limit ? randomUUID() : undefined;
    if (overflowId) await this.#writePieces(name, overflowId, bytes);
    const value = overflowId ? Buffer.from(`body ${overflowId}`) : bytes;
    const revision = await this.#bucket.put(recordKey(name), value, (previous ?? marker)?.revision ?? 0);
    if (revision === undefined) return undefined;
    this.#revisions.set(name, revision);
    const saved = { record, revision, overflowId };
    const kept = usedIds(saved);
    void this.#eraseBodies(
      name,
      usedIds(previous).filter((id) => !kept.includes(id)),
    ).catch(ignore);
    return saved;
  }

  async readBody(name: string, id: string): Promise<Buffer> {
    const bytes = await this.#readPieces(name, id);
    if (bytes) return unseal(name, bytes);
    throw new Refusal("unavailable", `A page or a dead letter of consumer ${name} is no longer in the bucket.`);
  }

  async remove(name: string): Promise<void> {
    await this.#bucket.put(recordKey(name), undefined);
    await this.sweep(tokenOf(name)).catch(ignore);
  }

  /**
   * Erases the pieces that a crash or a lost race has left. A piece that is older than a record which does not refer to
   * it never will be referred to, since its writer expects an earlier revision of that record.
   */
  async sweep(token = "*"): Promise<void> {
    const records = new Map<string, { revision: number; used: string[] }>();
    for (const key of await this.#bucket.keys(`body.${token}.>`)) {
      const [, owner = "", id = ""] = key.split(".");
      const name = nameOf(owner);
      if (!records.has(name)) {
        const { revision = 0 } = (await this.#bucket.get(recordKey(name))) ?? {};
        records.set(name, { revision, used: usedIds(await this.load(name)) });
      }
      const { revision, used } = records.get(name)!;
      const piece = used.includes(id) ? undefined : await this.#bucket.get(key);
      if (piece && piece.revision < revision) await this.#bucket.erase(piece);
    }
    if (token === "*") await this.peers.sweep();
  }

  /**
   * A leader that has only just been elected may answer with an older record, whose page would be posted out of order.
   * If the older one is all that it ever has, NATS has lost the later, and going back only repeats changes.
   */
  async #readRecord(name: string): Promise<Entry | undefined> {
    const known = this.#revisions.get(name) ?? 0;
    for (const deadline = performance.now() + STALE_MS.patience; ; await sleep(STALE_MS.retry)) {
      const entry = await this.#bucket.get(recordKey(name));
      if ((entry?.revision ?? 0) < known && performance.now() < deadline) continue;
      if (entry) this.#revisions.set(name, entry.revision);
      else if (this.#revisions.has(name)) this.#revisions.set(name, 0);
      return entry;
    }
  }

  async #writePieces(name: string, id: string, bytes: Buffer): Promise<void> {
    const room = this.#bucket.limit - 1;
    for (let piece = 0; piece * room < bytes.length; piece++) {
      const end = (piece + 1) * room;
      const value = Buffer.concat([Buffer.of(Number(end < bytes.length)), bytes.subarray(end - room, end)]);
      await this.#bucket.put(pieceKey(name, id, piece), value);
    }
  }

  /** Gives nothing if a piece is missing. */
  async #readPieces(name: string, id: string): Promise<Buffer | undefined> {
    const pieces: Buffer[] = [];
    for (;;) {
      const { value } = (await this.#bucket.get(pieceKey(name, id, pieces.length))) ?? {};
      if (value === undefined) return undefined;
      pieces.push(value.subarray(1));
      if (!value[0]) return Buffer.concat(pieces);
    }
  }

  async #eraseBodies(name: string, ids: readonly string[]): Promise<void> {
    for (const id of ids) {
      for (let piece = 0, hasMore = true; hasMore; piece++) {
        const entry = await this.#bucket.get(pieceKey(name, id, piece));
        if (entry) await this.#bucket.erase(entry);
        hasMore = Boolean(entry?.value?.[0]);
      }
    }
  }
}
