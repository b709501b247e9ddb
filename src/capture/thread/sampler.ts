import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { Interruption } from "../../model/interruption.ts";
import { assertNothingPurged, assertSameHistory, readHistory } from "../../mysql/history.ts";
import type { History } from "../../mysql/history.ts";
import type { SideSession } from "../../mysql/side-session.ts";

const KEPT_SAMPLES = 16;
/** The first heartbeat may have been sent before the sample was taken, and the second be the end of a skipped run. */
const IDLE_HEARTBEATS = 3;

/** Compares the stream with the source's own account of its history: a dump does not say when that has changed. */
export class Sampler {
  latest: History;
  readonly #source: SideSession;
  readonly #incarnation: string;
  readonly #ours: GtidSet;
  /** Samples that the stream has yet to reach, oldest first. */
  #ahead: History[];
  #idle = { position: -1, heartbeats: 0 };
  #sampledSinceHeartbeat = true;

  /** @param ours The GTIDs that have been read. The stream keeps adding to this very set. */
  constructor(source: SideSession, atConnect: History, ours: GtidSet) {
    this.latest = atConnect;
    this.#source = source;
    this.#incarnation = atConnect.incarnation;
    this.#ours = ours;
    this.#ahead = [atConnect];
  }

  /** Says whether this is still the server that was verified, and that it has seen no reset since. */
  async sample(): Promise<boolean> {
    const ours = this.#ours.clone();
    const history = await readHistory(this.#source.query);
    await assertSameHistory(this.#source.query, history, ours);
    if (history.incarnation !== this.#incarnation) return false;
    this.latest = history;
    this.#ahead = [...this.#ahead, history].slice(-KEPT_SAMPLES);
    this.#sampledSinceHeartbeat = true;
    return true;
  }

  /** The time of the latest sample that the stream has reached since the last call. */
  reached(): number | undefined {
    let at: number | undefined;
    for (let oldest = this.#ahead[0]; oldest !== undefined; oldest = this.#ahead[0]) {
      const logged = oldest.executed.minus(oldest.purged);
      if (!this.#ours.contains(logged)) break;
      // Purged transactions are older than logged ones. With none logged, the stream may simply not have brought them
      // yet.
      if (logged.isEmpty && !this.#ours.contains(oldest.purged)) break;
      assertNothingPurged(oldest, this.#ours);
      at = this.#ahead.shift()?.at;
    }
    return at;
  }

  /** A stream that idles at one position while the source has more has lost its place. */
  onHeartbeat(position: number): void {
    // Heartbeats that were held up on the way come in a burst, and are older than the sample. They count as one.
    if (!this.#sampledSinceHeartbeat) return;
    this.#sampledSinceHeartbeat = false;
    const behind = this.#ahead[0] !== undefined && !this.#ours.contains(this.#ahead[0].executed);
    const heartbeats = position === this.#idle.position ? this.#idle.heartbeats + 1 : 1;
    this.#idle = { position, heartbeats: behind ? heartbeats : 0 };
    if (this.#idle.heartbeats >= IDLE_HEARTBEATS) {
      throw new Interruption("The source has transactions that its stream does not deliver.");
    }
  }
}
