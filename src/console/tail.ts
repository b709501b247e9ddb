import type { Passage } from "../model/console-lines.ts";
import { counted } from "../model/quantities.ts";
import { call, lacksAccess, sleep } from "./api.ts";
import { ChangeList, LISTED_LINES } from "./change-list.ts";
import { fill, onSubmit, part } from "./dom.ts";
import type { Filter } from "./filter-form.ts";
import { clockTime } from "./wording.ts";

const PAUSE_MS = { AT_THE_END: 400, BEHIND: 100, AFTER_FAILURE: 1000 } as const;
/** A new filter looks back through so many passages for something to show. Then it goes live, and the rest is a click away. */
const FIRST_LOOKS = 4;

/**
 * Follows the log, and moves back and forth in it. It pulls small passages, since a socket would push a flood into the
 * page faster than it could be drawn. It does one thing at a time: each new task ends the one before.
 */
export class LiveTail {
  readonly #list = new ChangeList(() => this.#isLive && this.#begin());
  #filter: Filter = {};
  #task = new AbortController();
  #isLive = false;
  /** The end of the second that the user went back to, until they return to the present. */
  #beforeMs: number | undefined;
  /** Whether more came than the list holds, so that it moved on to the present. */
  #hasJumped = false;

  constructor() {
    const onClick = (id: string, action: () => unknown): void =>
      part(id).addEventListener("click", () => void action());
    onClick("pause", () => (this.#isLive ? this.#begin() : this.#follow(this.#begin({ isLive: true }))));
    onClick("present", () => this.#open(undefined));
    onClick("older", () => this.#turnPage("older"));
    onClick("newer", () => this.#turnPage("newer"));
    onClick("clear", () => {
      this.#list.clear();
      this.#describeEnds();
    });
    // The field takes local time as if it were UTC.
    part("time", HTMLInputElement).valueAsNumber =
      Math.floor(Date.now() / 1000 - new Date().getTimezoneOffset() * 60) * 1000;
    onSubmit(part("go-back", HTMLFormElement), (field) => void this.#open(new Date(field("time")).getTime() + 1000));
  }

  show(filter: Filter): void {
    this.#filter = filter;
    void this.#open(this.#beforeMs);
  }

  /** Ends the task that is under way, and gives the signal of the next. */
  #begin({ isLive = false } = {}): AbortSignal {
    this.#task.abort();
    this.#task = new AbortController();
    this.#isLive = isLive;
    if (isLive) this.#beforeMs = undefined;
    fill("pause", isLive ? "Pause" : "Continue");
    fill("newer-note", "Paused.");
    part("newer-end").hidden = isLive;
    this.#describeEnds();
    return this.#task.signal;
  }

  /** Shows the changes up to a time, or else the latest and those that follow. */
  async #open(beforeMs: number | undefined, { isJump = false } = {}): Promise<void> {
    this.#hasJumped = isJump;
    this.#beforeMs = beforeMs;
    this.#list.reset();
    fill("tail-warnings");
    const signal = this.#begin({ isLive: beforeMs === undefined });
    if (beforeMs !== undefined) fill("newer-note", `Changes up to ${clockTime(beforeMs - 1)}.`);
    await this.#readOlder(signal, this.#isLive ? FIRST_LOOKS : Infinity);
    if (!signal.aborted && this.#isLive && this.#list.to !== undefined) await this.#follow(signal);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    if (this.#list.to === undefined) return this.#open(undefined);
    for (let backlog = 0; backlog < LISTED_LINES;) {
      const passage = await this.#read({ after: this.#list.to }, signal);
      if (passage === undefined) return;
      this.#list.addNewer(passage);
      this.#describeEnds();
      if (passage.lines.length > 0) void this.#reviewWarnings(signal);
      backlog = passage.isLast ? 0 : backlog + passage.lines.length;
      await sleep(passage.isLast ? PAUSE_MS.AT_THE_END : PAUSE_MS.BEHIND);
    }
    // Whatever came next would only push the rest off the list.
    if (!signal.aborted) await this.#open(undefined, { isJump: true });
  }

  /** A name that matched nothing may have come to exist. */
  async #reviewWarnings(signal: AbortSignal): Promise<void> {
    if (part("tail-warnings").textContent === "") return;
    const passage = await this.#read({}, signal);
    if (passage) fill("tail-warnings", passage.warnings?.join(" ") ?? "");
  }

  async #turnPage(direction: "older" | "newer"): Promise<void> {
    const signal = this.#begin();
    if (direction === "older") {
      const seen = this.#list.lines.at(-1);
      await this.#readOlder(signal, Infinity);
      return this.#list.scrollTo(seen, "start");
    }
    const [seen] = this.#list.lines;
    for (let passage; this.#list.to && (passage = await this.#read({ after: this.#list.to }, signal));) {
      this.#list.addNewer(passage);
      this.#describeEnds();
      if (passage.isLast) fill("newer-note", "Paused at the newest change.");
      if (passage.isLast || passage.lines.length > 0) return this.#list.scrollTo(seen, "end");
    }
  }

  /** Reads back until it finds something. */
  async #readOlder(signal: AbortSignal, passages: number): Promise<void> {
    fill("older-note", "Searching the log…");
    const start: Filter = this.#beforeMs === undefined ? {} : { beforeMs: String(this.#beforeMs) };
    for (let read = 0; read < passages; read++) {
      const passage = await this.#read(this.#list.from ? { before: this.#list.from } : start, signal);
      if (passage === undefined) break;
      if (passage.warnings) fill("tail-warnings", passage.warnings.join(" "));
      this.#list.addOlder(passage);
      if (passage.isLast || passage.lines.length > 0) break;
    }
    if (!signal.aborted) this.#describeEnds();
  }

  /** Tries until it has an answer. Gives nothing if the task has ended, or must. */
  async #read(where: Filter, signal: AbortSignal): Promise<Passage | undefined> {
    for (; !signal.aborted; await sleep(PAUSE_MS.AFTER_FAILURE)) {
      const answer = await call<Passage>("console/changes", { query: { ...this.#filter, ...where }, signal });
      if (signal.aborted) break;
      const { error } = answer;
      // The top of the page says when the gateway is gone, and locks it when the token is.
      const mayPass = error === undefined || error.retryable || lacksAccess(error);
      fill("tail-problem", mayPass ? "" : error.message);
      if (error === undefined) return answer.body;
      if (error.code === "checkpoint_expired") void this.#open(undefined);
      if (!mayPass) break;
    }
    return undefined;
  }

  #describeEnds(): void {
    const { lines, hasOlder, to } = this.#list;
    const oldest = lines.at(-1);
    const earlier = oldest?.type === "change" ? oldest.number - 1 : 0;
    const rest =
      earlier > 0
        ? `The last one's transaction has ${counted(earlier, "earlier change")}.`
        : "The log goes further back.";
    const shown = counted(lines.filter(({ type }) => type === "change").length, "change");
    const jump = this.#hasJumped ? "More came than the list holds, so it moved on to the present. " : "";
    fill("older-note", to === undefined ? "" : `${jump}${shown} shown. ${hasOlder ? rest : "The log has none older."}`);
    part("older").hidden = !hasOlder;
  }
}
