import { decodeCheckpoint } from "../../model/checkpoint.ts";
import { Refusal } from "../../model/errors.ts";
import { checkpointOf, keepsRows, noticesIn, withCheckpoint } from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import type { Notice } from "../../model/messages.ts";
import { formatTablePattern, tableNamed } from "../../model/table-patterns.ts";
import type { Cursor } from "../cursor.ts";
import type { Feed } from "../feed.ts";
import type { Messages, Reader } from "../reader.ts";
import { invalidated } from "./failures.ts";
import { encodeSnapshotCheckpoint } from "./snapshot-checkpoint.ts";
import type { SnapshotPosition } from "./snapshot-checkpoint.ts";

const RESHAPING_OPS = ["alter", "drop", "rename"] as const;

/** The changes since a snapshot began. Until they have caught up with its rows, each checkpoint says that they have not. */
export class Replay implements Reader {
  /** From the first moment at which the subscriber can be told `upToDate`. */
  converged = false;
  readonly #feed: Feed;
  readonly #cursor: Cursor;
  readonly #filter: number;
  readonly #target: bigint;
  /**
   * DDL that has invalidated the snapshot. The cursor has read past it, so the subscriber's own checkpoint is kept
   * here.
   */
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
    // Only a read sets `converged`, so one more read is due once it could.
    return this.#obstacle === undefined && this.#cursor.atTip && (this.converged || !this.#agreesWithRows());
  }

  get midTransaction(): boolean {
    return this.#obstacle === undefined && this.#cursor.midTransaction;
  }

  get address(): number {
    return this.#cursor.address;
  }

  read(): Promise<Messages> {
    return this.converged ? this.#cursor.read() : this.#readUnconverged();
  }

  wait(): Promise<void> {
    if (this.converged) return this.#cursor.wait();
    return this.atTip ? this.#cursor.waitForAnyChange() : Promise.resolve();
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
      const reshaped = noticesIn(message, RESHAPING_OPS).find((notice) => !keepsRows(notice));
      if (reshaped !== undefined) {
        this.#obstacle = { refusal: invalidated(tableOf(reshaped)), plain };
        break;
      }
      plain = checkpointOf(message);
      messages.push(withCheckpoint(message, encodeSnapshotCheckpoint(this.#positionAt(plain))));
    }
    this.converged = this.#obstacle === undefined && this.#agreesWithRows();
    return messages;
  }

  #agreesWithRows(): boolean {
    const { atTip, checkpoint } = this.#cursor;
    return atTip && this.#feed.health.upToDate && decodeCheckpoint(checkpoint).count >= this.#target;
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

function tableOf(notice: Notice): string {
  const { schema, table } = notice.op === "rename" && notice.schema === null ? notice.to : notice;
  return formatTablePattern(tableNamed(schema!, table));
}
