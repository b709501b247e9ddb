import { isAmidRows } from "../feed/sealed-checkpoint.ts";
import { ERRORS, Refusal } from "../model/errors.ts";
import type { ConsumerStatus } from "../model/status.ts";
import { Turns } from "../model/timing/turns.ts";
import { locate, lookAhead, startOfLookAhead } from "./backlog.ts";
import type { Backlog } from "./backlog.ts";
import type { ConsumerContext } from "./context.ts";
import type { ConsumerRecord } from "./record.ts";
import type { StoredRecord } from "./stored-record.ts";

const GONE = 410;

/** What this gateway last found in its own log, at and after a record's checkpoint. */
interface Finding {
  readonly record: ConsumerRecord;
  /** Whether the log has a change that the consumer wants. */
  readonly hasPending: boolean;
  readonly obstacle?: Refusal;
}

/** Where a consumer stands in this gateway's log, which gives its lag and holds back retention. */
export class ConsumerPosition {
  readonly #context: ConsumerContext;
  readonly #stored: StoredRecord;
  readonly #turns = new Turns();
  /** Missing until the checkpoint has been found in the log. */
  #backlog: Backlog | undefined;
  /** The checkpoint that was last looked for, and why it is not in the log, if it is not. */
  #located: { readonly checkpoint: string; readonly refusal?: Refusal } | undefined;
  #finding: Finding | undefined;

  constructor(context: ConsumerContext, stored: StoredRecord) {
    this.#context = context;
    this.#stored = stored;
  }

  /** The lowest address that it has yet to read, unless that is lost already. */
  get address(): number | undefined {
    const { address = -1 } = this.#backlog ?? {};
    return address >= (this.#context.feed.log.segments[0]?.base ?? Infinity) ? address : undefined;
  }

  /** What keeps this gateway from giving the consumer its next change. */
  get obstacle(): Refusal | undefined {
    const { record, obstacle } = this.#finding ?? {};
    const { checkpoint, edition } = this.#stored.current;
    return record?.checkpoint === checkpoint && record.edition === edition ? obstacle : undefined;
  }

  /** Whether this gateway has nothing for the consumer, and never will without an operator. */
  get isStuck(): boolean {
    if (this.obstacle && !ERRORS[this.obstacle.code].retryable) return true;
    return this.#context.feed.health.halted !== undefined && this.#finding?.hasPending === false;
  }

  lag(): Pick<ConsumerStatus, "lagBytes" | "lagMs" | "headroomBytes"> {
    const { address } = this;
    const { feed, retentionBytes } = this.#context;
    const { log } = feed;
    const isCurrent = address === log.end && !isAmidRows(this.#stored.current.checkpoint);
    return {
      lagBytes: address === undefined ? log.bytes : log.end - address,
      lagMs: isCurrent || !this.#backlog ? 0 : Math.max(Math.round(Date.now() - this.#backlog.since), 0),
      // Retention takes whole segments, so the start of this one is what counts.
      headroomBytes: address === undefined ? 0 : Math.max(retentionBytes - (log.end - log.segmentAt(address).base), 0),
    };
  }

  /** Finds the record's checkpoint in the log, unless it is known to be where it was last found. */
  update(): Promise<void> {
    return this.#turns.take(async () => {
      const record = this.#stored.current;
      const { checkpoint } = record;
      const { log } = this.#context.feed;
      if (this.#located?.checkpoint === checkpoint && !this.#located.refusal && this.address !== undefined) return;
      try {
        this.#backlog = await locate(log, checkpoint);
        this.#located = { checkpoint };
      } catch (refusal) {
        if (!(refusal instanceof Refusal)) throw refusal;
        // Another gateway has taken it further than this log goes, so it may need whatever comes next.
        if (refusal.code === "checkpoint_ahead") this.#backlog = { address: log.end, since: Date.now() };
        if (refusal.status === GONE) this.#backlog &&= { ...this.#backlog, address: -1 };
        this.#located = { checkpoint, refusal };
        const isHealed = record.settings.sync && refusal.status === GONE;
        this.#finding = { record, hasPending: false, obstacle: isHealed ? undefined : refusal };
      }
    });
  }

  /** After a repair, the log's addresses are no longer what they were. */
  relocate(): Promise<void> {
    this.#located = this.#finding = undefined;
    return this.update();
  }

  /** Looks for the first change that the consumer wants, and gives the checkpoint up to which there is none. */
  async lookAhead(): Promise<string | undefined> {
    await this.update();
    const record = this.#stored.current;
    if (this.#located?.refusal || (this.#finding?.record === record && this.#finding.hasPending)) return undefined;
    const { feed } = this.#context;
    const start = startOfLookAhead(feed, record);
    if (start === undefined) {
      this.#finding = { record, hasPending: false };
      return undefined;
    }
    const { quietUntil, pendingSince, obstacle } = await lookAhead(feed, start.plain, record.settings);
    if (record !== this.#stored.current) return undefined;
    const isQuiet = quietUntil === feed.log.tip?.checkpoint;
    this.#finding = { record, hasPending: pendingSince !== undefined, obstacle };
    if (this.#backlog && (pendingSince !== undefined || isQuiet)) {
      this.#backlog = { ...this.#backlog, since: pendingSince ?? Date.now() };
    }
    return start.checkpointAt(quietUntil);
  }
}
