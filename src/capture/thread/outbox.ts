import { BlockKind, blockKind } from "../../log/block.ts";
import type { WriteWindow } from "../../log/write-window.ts";
import type { BlockSlots, Parcel } from "./block-slots.ts";
import type { Report } from "./protocol.ts";

/** Each message costs the host a write, a sync and a round of its subscribers, so a backlog travels in few. */
const MESSAGE_BYTES = 1 << 20;

/** Gathers blocks on their way to the host. */
export class Outbox {
  readonly #window: WriteWindow;
  readonly #slots: BlockSlots;
  readonly #report: (report: Report) => void;
  #blocks: Parcel[] = [];
  #bytes = 0;
  #count = 0n;

  constructor(window: WriteWindow, slots: BlockSlots, report: (report: Report) => void) {
    this.#window = window;
    this.#slots = slots;
    this.#report = report;
  }

  /** @param count The size of the GTID set once this block is in the log. */
  add(block: Buffer, count: bigint): void {
    this.#blocks.push(this.#slots.pack(block));
    this.#bytes += block.length;
    // Table records and the state hold only with the block after them, so they wait for it.
    const kind = blockKind(block);
    if (kind === BlockKind.TABLES || kind === BlockKind.STATE) return;
    this.#count = count;
    if (this.#bytes >= MESSAGE_BYTES) this.send();
  }

  send(): void {
    if (this.#bytes === 0) return;
    this.#window.claim(this.#bytes);
    this.#slots.handOver();
    this.#report({ type: "blocks", blocks: this.#blocks, bytes: this.#bytes, count: this.#count });
    this.#blocks = [];
    this.#bytes = 0;
  }
}
