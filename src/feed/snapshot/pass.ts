import type { Messages } from "../reader.ts";
import type { Bookmarks } from "./bookmarks.ts";
import { explainFailure } from "./failures.ts";
import { Scan } from "./scan.ts";
import type { ScanContext, ScanRules, Step } from "./scan.ts";
import type { RowsStage } from "./snapshot-checkpoint.ts";

export type StartPass = (stage: RowsStage, checkpointOf: ScanContext["checkpointOf"], rules?: ScanRules) => Pass;

/** A scan as a subscriber reads it: a snapshot's or a reload's. It asks nothing of MySQL until it is read. */
export class Pass {
  readonly scan: Scan;
  /** Where the subscriber is, once it has all that `read` has given. */
  stage: RowsStage;
  readonly #context: ScanContext;
  readonly #bookmarks: Bookmarks;
  readonly #steps: AsyncGenerator<Step, bigint>;
  #isAsking = false;
  #arrived: IteratorResult<Step, bigint> | { readonly error: unknown } | undefined;
  #interrupt: (() => void) | undefined;

  constructor(context: ScanContext, bookmarks: Bookmarks, stage: RowsStage) {
    this.#context = context;
    this.#bookmarks = bookmarks;
    this.stage = stage;
    this.scan = new Scan(context, stage);
    this.#steps = this.scan.steps(bookmarks.find(stage.bookmark) ?? stage.place);
  }

  /** The next messages. After the last, the number of transactions that the log must reach to agree with the rows. */
  async read(): Promise<Messages | bigint> {
    if (!this.#isAsking) void this.#ask();
    if (this.#arrived === undefined) await new Promise<void>((resolve) => (this.#interrupt = resolve));
    const arrived = this.#arrived;
    if (arrived === undefined) return [];
    if ("error" in arrived) throw explainFailure(arrived.error);
    if (arrived.done) return arrived.value;
    [this.#isAsking, this.#arrived] = [false, undefined];
    const { stage, unseen, messages } = arrived.value;
    this.stage = unseen ? { ...stage, bookmark: this.#bookmarks.add(unseen) } : stage;
    return messages;
  }

  /** Ends a read that waits for MySQL, so that a slow query holds up no checkpoint and no shutdown. */
  wake(): void {
    this.#interrupt?.();
  }

  close(): void {
    this.wake();
    this.#context.source.close();
  }

  async #ask(): Promise<void> {
    this.#isAsking = true;
    this.#arrived = await this.#steps.next().catch((error: unknown) => ({ error }));
    this.wake();
  }
}
