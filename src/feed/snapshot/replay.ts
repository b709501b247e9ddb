import { CHECKPOINT_LENGTH, decodeCheckpoint } from "../../model/checkpoint.ts";
import { Refusal } from "../../model/errors.ts";
import { CHECKPOINT_OFFSET } from "../../model/layout/message-layout.ts";
import { checkpointOf } from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import type { Notice, TransactionMessage } from "../../model/messages.ts";
import { formatTablePattern, tableNamed } from "../../model/table-patterns.ts";
import type { Cursor } from "../cursor.ts";
import type { Feed } from "../feed.ts";
import type { Reader } from "../reader.ts";
import { invalidated } from "./failures.ts";
import { encodeSnapshotCheckpoint } from "./snapshot-checkpoint.ts";
import type { SnapshotPosition } from "./snapshot-checkpoint.ts";

const RESHAPING_OPS = ["alter", "drop", "rename"];
const RESHAPING_MARKS = RESHAPING_OPS.map((op) => Buffer.from(`"${op}","schema":`));

/** The changes since a snapshot began. Until they have caught up with its rows, each checkpoint says that they have not. */
export class Replay implements Reader {
  readonly #feed: Feed;
  readonly #cursor: Cursor;
  readonly #filter: number;
  readonly #target: bigint;
  #hasConverged = false;
  /** The cursor has read past it, so where the subscriber stands is kept with it. */
  #obstacle: { readonly refusal: Refusal; readonly plain: string } | undefined;

  constructor(feed: Feed, cursor: Cursor, filter: number, target: bigint) {
    this.#feed = feed;
    this.#cursor = cursor;
    this.#filter = filter;
    this.#target = target;
  }

  get checkpoint(): string {
    const plain = this.#obstacle?.plain ?? this.#cursor.checkpoint;
    return this.converged ? plain : encodeSnapshotCheckpoint(this.#positionAt(plain));
  }

  get atTip(): boolean {
    return this.#obstacle === undefined && this.#cursor.atTip;
  }

  /** From the first moment at which the subscriber can be told `upToDate`. */
  get converged(): boolean {
    return (this.#hasConverged ||=
      this.atTip && this.#feed.health.upToDate && decodeCheckpoint(this.#cursor.checkpoint).count >= this.#target);
  }

  get midTransaction(): boolean {
    return this.#obstacle === undefined && this.#cursor.midTransaction;
  }

  get address(): number {
    return this.#cursor.address;
  }

  read(): Promise<readonly Outgoing[]> {
    return this.#hasConverged ? this.#cursor.read() : this.#readUnconverged();
  }

  /** A cursor sleeps through changes that its `where` leaves out, and one of those may be the last that is needed. */
  wait(): Promise<void> {
    if (this.#hasConverged) return this.#cursor.wait();
    if (!this.atTip) return Promise.resolve();
    const wake = (): void => this.wake();
    const { log } = this.#feed;
    log.once("advance", wake);
    return this.#cursor.wait().finally(() => log.off("advance", wake));
  }

  wake(): void {
    this.#cursor.wake();
  }

  close(): void {
    this.#cursor.close();
  }

  async #readUnconverged(): Promise<Outgoing[]> {
    if (this.#obstacle) throw this.#obstacle.refusal;
    let plain = this.#cursor.checkpoint;
    const read = await this.#cursor.read().catch((error: unknown) => {
      throw keepingSnapshot(error, this.#positionAt(plain));
    });
    const messages: Outgoing[] = [];
    for (const message of read) {
      const json = message.bytes.subarray(message.start, message.end);
      const reshaped = findReshaped(json);
      if (reshaped !== undefined) {
        this.#obstacle = { refusal: invalidated(reshaped), plain };
        break;
      }
      plain = checkpointOf(message);
      const bytes = Buffer.concat([
        json.subarray(0, CHECKPOINT_OFFSET),
        Buffer.from(encodeSnapshotCheckpoint(this.#positionAt(plain))),
        json.subarray(CHECKPOINT_OFFSET + CHECKPOINT_LENGTH),
      ]);
      messages.push({ bytes, start: 0, end: bytes.length });
    }
    return messages;
  }

  #positionAt(plain: string): SnapshotPosition {
    return { plain, filter: this.#filter, stage: { target: String(this.#target) } };
  }
}

/** The way past a gap goes on with the snapshot. A source may count anew after one, so no target holds across it. */
export function keepingSnapshot(error: unknown, { filter, stage }: SnapshotPosition): unknown {
  if (!(error instanceof Refusal) || error.extras.resumeFrom === undefined) return error;
  const position = { plain: error.extras.resumeFrom, filter, stage: "target" in stage ? { target: "0" } : stage };
  return new Refusal(error.code, error.message, { resumeFrom: encodeSnapshotCheckpoint(position) });
}

/** The name of a table that the message renames, drops or alters. A JSON column may hold a look-alike. */
function findReshaped(json: Buffer): string | undefined {
  if (!RESHAPING_MARKS.some((mark) => json.includes(mark))) return undefined;
  const { changes }: TransactionMessage = JSON.parse(json.toString());
  const notice = changes.find((change): change is Notice => RESHAPING_OPS.includes(change.op));
  if (notice === undefined) return undefined;
  const { schema, table } = notice.op === "rename" && notice.schema === null ? notice.to : notice;
  return formatTablePattern(tableNamed(schema!, table));
}
