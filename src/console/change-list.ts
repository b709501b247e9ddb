import type { Line, Passage } from "../model/console-lines.ts";
import { lineView } from "./change-view.ts";
import { part } from "./dom.ts";

export const LISTED_LINES = 1200;

const STEPS: Partial<Record<string, number>> = { ArrowDown: 1, ArrowUp: -1, End: Infinity, Home: -Infinity };

/** The lines on the page. They are always all that lies between two places in the log, so nothing among them is skipped. */
export class ChangeList {
  readonly #element = part("changes");
  /** The newest first. */
  #lines: Line[] = [];
  /** Both are unset until a passage has been read. */
  from: string | undefined;
  to: string | undefined;
  hasOlder = false;

  /** @param onReading Called when someone opens a line or moves to one, which must then hold still. */
  constructor(onReading: () => void) {
    this.#element.addEventListener("toggle", ({ newState }) => newState === "open" && onReading(), { capture: true });
    this.#element.addEventListener("keydown", (event) => {
      const step = STEPS[event.key];
      if (step === undefined) return;
      event.preventDefault();
      onReading();
      const summaries = [...this.#element.querySelectorAll("summary")];
      const current = summaries.findIndex((summary) => summary.parentElement!.contains(document.activeElement));
      summaries[Math.min(Math.max(current + step, 0), summaries.length - 1)]?.focus();
    });
  }

  get lines(): readonly Line[] {
    return this.#lines;
  }

  /** Leaves the list empty, and at no place. */
  reset(): void {
    this.clear();
    this.from = this.to = undefined;
    this.hasOlder = false;
  }

  clear(): void {
    this.#lines = [];
    this.#element.replaceChildren();
    this.from = this.to;
    this.hasOlder = true;
  }

  addNewer({ lines, to }: Passage): void {
    this.to = to;
    this.#lines.unshift(...lines);
    this.#element.prepend(...lines.map(lineView));
    while (this.#lines.length > LISTED_LINES) {
      this.from = this.#lines.pop()!.place;
      this.hasOlder = true;
      this.#element.lastElementChild!.remove();
    }
  }

  addOlder({ lines, from, to, isLast }: Passage): void {
    this.to ??= to;
    this.from = from;
    this.hasOlder = !isLast;
    this.#lines.push(...lines);
    this.#element.append(...lines.map(lineView));
    while (this.#lines.length > LISTED_LINES) {
      this.#lines.shift();
      this.to = this.#lines[0]!.place;
      this.#element.firstElementChild!.remove();
    }
  }

  scrollTo(line: Line | undefined, block: "start" | "end"): void {
    const item = this.#element.children[line ? this.#lines.indexOf(line) : 0];
    const edge = block === "start" ? "top" : "bottom";
    if (item)
      this.#element.scrollTop += item.getBoundingClientRect()[edge] - this.#element.getBoundingClientRect()[edge];
  }
}
