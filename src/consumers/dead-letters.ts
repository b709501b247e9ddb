import { randomUUID } from "node:crypto";
import type { Logger } from "pino";
import { ENVELOPE_BYTES } from "../feed/delivery/page.ts";
import type { PageLimits } from "../feed/delivery/page.ts";
import { NEWLINE } from "../model/bytes/ascii.ts";
import { Refusal } from "../model/errors.ts";
import { checkpointOf, withMember } from "../model/layout/outgoing.ts";
import type { Outgoing } from "../model/layout/outgoing.ts";
import { withLetter } from "./failures.ts";
import type { PageReader } from "./page-reader.ts";
import { MAX_PAGE_BYTES, changesIn, summarize } from "./page.ts";
import type { ConsumerPage } from "./page.ts";
import type { ConsumerRecord, DeadLetter } from "./record.ts";
import type { StoredRecord } from "./stored-record.ts";

const MAX_DEAD_LETTERS = 100;
const WHOLE_TRANSACTION = { limit: 100_000, maxBytes: MAX_PAGE_BYTES, waitMs: 0 };
/** A page of the list ends with the letter that takes it past this. */
const LISTED_BYTES = 4_000_000;
const LINE_END = Buffer.of(NEWLINE);

export interface ListedLetter extends Pick<DeadLetter, "id" | "at" | "error"> {
  readonly retrying: boolean;
  readonly messages: readonly Outgoing[];
}

/** Why a consumer that has set aside too many gives no more pages, if so. */
export function stoppage({ deadLetters = [] }: ConsumerRecord): Refusal | undefined {
  if (deadLetters.length < MAX_DEAD_LETTERS) return undefined;
  return new Refusal(
    "consumer_stopped",
    `The consumer has stopped at ${MAX_DEAD_LETTERS} dead letters. It goes on once one has been retried or discarded.`,
  );
}

/** The transactions that one consumer has set aside. */
export class DeadLetters {
  readonly #stored: StoredRecord;
  readonly #reader: PageReader;
  readonly #logger: Logger;

  constructor(stored: StoredRecord, reader: PageReader, logger: Logger) {
    this.#stored = stored;
    this.#reader = reader;
    this.#logger = logger;
  }

  /** Stores the transaction that has used up its attempts, and moves past it, in one step. */
  async setAside(start: ConsumerRecord): Promise<void> {
    const { failure, deadLetters = [], lastLetter = 0 } = start;
    const page = await this.#reader.readOne(start, WHOLE_TRANSACTION);
    const messages = changesIn(page);
    const { first, holds } = summarize(page);
    if (failure === undefined || first !== failure.checkpoint || holds !== "one transaction") {
      // What failed is no longer what comes next, so that must have attempts of its own.
      await this.#stored.replace(start, { ...start, failure: undefined });
      return;
    }
    const [id, bodyId] = [String(lastLetter + 1), randomUUID()];
    const letter = {
      id,
      bodyId,
      first,
      at: new Date().toISOString(),
      error: failure.message,
      messageCount: messages.length,
    };
    const next = {
      ...start,
      checkpoint: checkpointOf(messages.at(-1)!),
      failure: undefined,
      deadLetters: [...deadLetters, letter],
      lastLetter: lastLetter + 1,
    };
    if (await this.#stored.replace(start, next, [{ id: bodyId, read: () => toLines(messages) }])) {
      this.#logger.warn(
        { consumer: this.#stored.name, deadLetter: id },
        stoppage(next)?.message ?? "A transaction has been set aside.",
      );
    }
  }

  /** The next page of the oldest letter that is to be delivered again, if there is one. */
  async retryPage(start: ConsumerRecord, { limit, maxBytes }: PageLimits): Promise<ConsumerPage | undefined> {
    const letter = start.deadLetters?.find(({ sent }) => sent !== undefined);
    if (letter === undefined) return undefined;
    const { id, bodyId, first, sent = 0 } = letter;
    const { checkpoint } = start;
    let room = maxBytes - ENVELOPE_BYTES - checkpoint.length;
    const messages: Outgoing[] = [];
    for (const line of fromLines(await this.#stored.readBody(bodyId, first)).slice(sent, sent + limit)) {
      const message = withMember(line, "deadLetter", id);
      room -= message.end - message.start + 1;
      if (room < 0 && messages.length > 0) break;
      messages.push(message);
    }
    const reached = { id, sent: sent + messages.length };
    return { messages, checkpoint, upToDate: false, full: false, halted: false, letter: reached };
  }

  /** Oldest first. `next` is set if there are more, and is the `after` that lists them. */
  async list(after: number, limit: number): Promise<{ letters: ListedLetter[]; next?: string }> {
    const { deadLetters = [] } = this.#stored.current;
    const letters: ListedLetter[] = [];
    let bytes = 0;
    for (const { id, at, error, bodyId, first, sent } of deadLetters.filter((letter) => Number(letter.id) > after)) {
      if (letters.length === limit || bytes > LISTED_BYTES) return { letters, next: letters.at(-1)?.id };
      const body = await this.#stored.readBody(bodyId, first);
      bytes += body.length;
      letters.push({ id, at, error, retrying: sent !== undefined, messages: fromLines(body) });
    }
    return { letters };
  }

  /** Makes it the next page. @throws Refusal */
  async retry(id: string): Promise<void> {
    await this.#stored.change((record) => {
      assertHas(record, id);
      return withLetter(record, id, (letter) => ({ ...letter, sent: letter.sent ?? 0 }));
    });
  }

  /** @throws Refusal */
  async discard(id: string): Promise<void> {
    await this.#stored.change((record) => {
      assertHas(record, id);
      const isWaiting = record.delivery?.letter?.id === id;
      return withLetter(
        isWaiting ? { ...record, delivery: undefined, failure: undefined } : record,
        id,
        () => undefined,
      );
    });
  }
}

function assertHas({ deadLetters = [] }: ConsumerRecord, id: string): void {
  if (!deadLetters.some((letter) => letter.id === id)) {
    throw new Refusal("not_found", "The consumer has no dead letter with that id.");
  }
}

const toLines = (messages: readonly Outgoing[]): Buffer =>
  Buffer.concat(messages.flatMap(({ bytes, start, end }) => [bytes.subarray(start, end), LINE_END]));

function fromLines(bytes: Buffer): Outgoing[] {
  const messages: Outgoing[] = [];
  for (let start = 0, end = bytes.indexOf(NEWLINE); end >= 0; start = end + 1, end = bytes.indexOf(NEWLINE, start)) {
    messages.push({ bytes, start, end });
  }
  return messages;
}
