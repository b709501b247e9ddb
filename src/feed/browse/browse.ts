import type { Log } from "../../log/log.ts";
import { seek } from "../../log/seek.ts";
import type { Mark, Segment } from "../../log/segment.ts";
import type { Span } from "../../log/span.ts";
import { decodeCheckpoint } from "../../model/checkpoint.ts";
import type { Line, Passage } from "../../model/console-lines.ts";
import { Refusal } from "../../model/errors.ts";
import type { Feed } from "../feed.ts";
import type { Filter } from "../filters/filter.ts";
import { Selector } from "../filters/selector.ts";
import { Stretch } from "../filters/stretch.ts";
import { lineOf } from "./line.ts";
import type { Found } from "./line.ts";
import { afterGapOf, endOf, formatPlace, placeOf, precedes, startOf } from "./place.ts";
import type { BrowsePlace } from "./place.ts";

/** A passage ends at whichever comes first. */
const MOST = { LINES: 200, CHARACTERS: 500_000, MS: 500 } as const;

/** What one span holds for a filter, and where it ends. */
interface Step {
  readonly found: Found[];
  readonly end: BrowsePlace;
}

/** Reads one passage of the log for a person to look at, in either direction. It is no subscriber, and holds nothing back. */
export class Browsing {
  readonly #feed: Feed;
  readonly #log: Log;
  readonly #selector: Selector;
  readonly #deadline = performance.now() + MOST.MS;
  readonly #lines: Line[] = [];
  #characters = 0;

  constructor(feed: Feed, filter: Filter) {
    this.#feed = feed;
    this.#log = feed.log;
    this.#selector = new Selector(filter);
  }

  /** @throws Refusal */
  async placeOf(checkpoint: string): Promise<BrowsePlace> {
    const { address, messages } = await seek(this.#log, checkpoint);
    const segment = this.#log.segments.findLast(({ base }) => base < address + messages);
    return segment ? placeOf(segment, decodeCheckpoint(checkpoint)) : startOf(this.#log.segments[0]!);
  }

  /** The passage that begins at a place. @throws Refusal */
  async after(from: BrowsePlace): Promise<Passage> {
    let to = from;
    const finish = (isLast: boolean): Passage => passageOf(this.#lines.toReversed(), from, to, isLast);
    for (const segment of this.#log.segments.slice(this.#log.segments.indexOf(this.#segmentOf(from)))) {
      if (precedes(to, afterGapOf(segment))) {
        this.#addGap(segment);
        to = afterGapOf(segment);
      }
      for await (const { found, end } of this.#walk(segment, markBefore(segment, to), to)) {
        for (const one of found) {
          if (!precedes(to, one.place)) continue;
          if (this.#isFull) return finish(false);
          this.#add(lineOf(one));
          to = one.place;
        }
        if (!precedes(to, end)) continue;
        to = end;
        if (this.#isLate) return finish(false);
      }
    }
    return finish(true);
  }

  /** The passage that ends at a place. The log is read from mark to mark, the last first. @throws Refusal */
  async before(to: BrowsePlace): Promise<Passage> {
    let from = to;
    const finish = (isLast: boolean): Passage => passageOf(this.#lines, from, to, isLast);
    for (const segment of this.#log.segments.filter(({ base }) => base <= to.segment).toReversed()) {
      if (from.segment !== segment.base) from = endOf(segment);
      await this.#markUpTo(segment, from);
      while (precedes(placeOf(segment, segment.start), from)) {
        const mark = markBefore(segment, from);
        for (const one of (await this.#foundUpTo(segment, mark, from)).toReversed()) {
          from = one.place;
          if (this.#isFull) return finish(false);
          this.#add(lineOf(one));
        }
        from = placeOf(segment, mark.position);
        if (this.#isLate) return finish(false);
      }
      if (precedes(startOf(segment), from)) this.#addGap(segment);
      from = startOf(segment);
    }
    return finish(true);
  }

  /** The change just before a place. @throws Refusal */
  async changeAt(place: BrowsePlace): Promise<Found | undefined> {
    const segment = this.#segmentOf(place);
    await this.#markUpTo(segment, place);
    return (await this.#foundUpTo(segment, markBefore(segment, place), place)).at(-1);
  }

  get #isFull(): boolean {
    return this.#lines.length >= MOST.LINES || this.#characters >= MOST.CHARACTERS;
  }

  get #isLate(): boolean {
    return performance.now() > this.#deadline;
  }

  #add(line: Line): void {
    this.#lines.push(line);
    this.#characters += JSON.stringify(line).length;
  }

  #addGap(segment: Segment): void {
    const { gap } = segment.opening;
    if (gap) this.#add({ type: "gap", place: formatPlace(afterGapOf(segment)), gap });
  }

  #segmentOf(place: BrowsePlace): Segment {
    const segment = this.#log.segments.find(({ base }) => base === place.segment);
    if (segment === undefined) throw new Refusal("checkpoint_expired", "The log no longer holds these changes.");
    return segment;
  }

  async #foundUpTo(segment: Segment, mark: Mark, last: BrowsePlace): Promise<Found[]> {
    const steps: Found[][] = [];
    for await (const { found, end } of this.#walk(segment, mark)) {
      steps.push(found.filter(({ place }) => !precedes(last, place)));
      if (!precedes(end, last)) break;
    }
    return steps.flat();
  }

  /** A segment from before this process started has marks only as far as it has been read. */
  async #markUpTo(segment: Segment, place: BrowsePlace): Promise<void> {
    const mark = segment.marks.at(-1)!;
    if (!precedes(placeOf(segment, mark.position), place)) return;
    for await (const { end } of this.#walk(segment, mark, endOf(segment))) if (!precedes(end, place)) return;
  }

  /** Reads from a mark to the end of its segment. Spans that lie wholly before `wanted` are not searched. */
  async *#walk(segment: Segment, mark: Mark, wanted = startOf(segment)): AsyncGenerator<Step> {
    let start = placeOf(segment, mark.position);
    for (let { address } = mark; address < segment.end;) {
      let span = this.#log.peek(address);
      if (span === undefined) {
        await this.#feed.shares.of(undefined).turn(false);
        span = await this.#log.read(address);
      }
      segment.mark(span);
      address = span.end;
      if (span.entries.length === 0) continue;
      const end = placeOf(segment, span.positionAt(-1));
      yield { found: precedes(wanted, end) ? this.#search(segment, span, start) : [], end };
      start = end;
    }
  }

  #search(segment: Segment, span: Span, start: BrowsePlace): Found[] {
    return this.#selector.pickAll(Stretch.of(span, this.#log.tables)).map(({ entry: index, pick }) => {
      const entry = span.entries[index]!;
      const { count } = placeOf(segment, span.positionAt(index));
      const previous = index === 0 ? start : placeOf(segment, span.positionAt(index - 1));
      const earlier = previous.count === count ? previous.change : 0;
      const change = earlier + pick.offset + 1;
      return { place: { segment: segment.base, count, change }, span, entry, pick };
    });
  }
}

const markBefore = (segment: Segment, place: BrowsePlace): Mark =>
  segment.marks.findLast(({ position }) => precedes(placeOf(segment, position), place)) ?? segment.marks[0];

const passageOf = (lines: Line[], from: BrowsePlace, to: BrowsePlace, isLast: boolean): Passage => ({
  lines,
  from: formatPlace(from),
  to: formatPlace(to),
  isLast,
});
