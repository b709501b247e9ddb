import type { Page } from "../model/messages.ts";
import { call, lacksAccess, sleep } from "./api.ts";
import { changeView } from "./change-view.ts";
import { element, fill, onSubmit, part } from "./dom.ts";
import { showSnippet } from "./snippets.ts";
import type { Filter } from "./snippets.ts";

const ROWS = 200;
const PAGE = { limit: ROWS, maxBytes: 256_000, waitMs: 5000 };
const BETWEEN_PAGES_MS = 150;
const RETRY_MS = 1000;
const ALL_OPS = "insert,update,delete";

/**
 * Shows changes as they are committed. It pulls small pages, since a socket would push a flood into the page faster
 * than it could be drawn. When it falls behind it jumps to the present, and says so.
 */
export class LiveTail {
  readonly #list = part("changes");
  #filter: Filter = {};
  #from = "now";
  /** Unset while paused. */
  #following: AbortController | undefined;

  constructor() {
    const form = part("filter", HTMLFormElement);
    form.addEventListener("change", () => form.requestSubmit());
    onSubmit(form, (field) => {
      if (field("ops") === "") return fill("tail-problem", "Choose at least one operation.");
      const typed = ["tables", "columns", "where", "ops"].map((name) => [name, field(name)] as const);
      this.#apply(Object.fromEntries(typed.filter(([, value]) => value !== "" && value !== ALL_OPS)));
    });
    part("pause").addEventListener("click", () => (this.#following ? this.#pause() : this.start()));
    part("clear").addEventListener("click", () => this.#list.replaceChildren());
    // A row that is being read must not scroll away.
    this.#list.addEventListener("toggle", ({ newState }) => newState === "open" && this.#pause(), { capture: true });
  }

  start(): void {
    this.#following?.abort();
    this.#following = new AbortController();
    fill("pause", "Pause");
    fill("tail-problem");
    showSnippet(this.#filter);
    void this.#showWarnings(this.#following.signal);
    void this.#follow(this.#following.signal);
  }

  /** A page that goes on from a checkpoint has none, so one is asked for from now. */
  async #showWarnings(signal: AbortSignal): Promise<void> {
    if (Object.keys(this.#filter).length === 0) return;
    const answer = await call<Page>(`v1/changes?${new URLSearchParams(this.#filter)}`, { signal });
    if (!signal.aborted && answer.error === undefined) fill("tail-problem", answer.body.warnings?.join(" ") ?? "");
  }

  #pause(): void {
    this.#following?.abort();
    this.#following = undefined;
    fill("pause", "Continue");
  }

  #apply(filter: Filter): void {
    if (JSON.stringify(filter) !== JSON.stringify(this.#filter)) {
      this.#filter = filter;
      this.#list.replaceChildren();
    }
    this.start();
  }

  async #follow(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      // A wait from `now` that is cut short would leave no checkpoint to go on from.
      const page = { ...PAGE, ...(this.#from === "now" && { waitMs: 0 }), from: this.#from, ...this.#filter };
      const query = new URLSearchParams(Object.entries(page).map(([name, value]) => [name, String(value)]));
      const answer = await call<Page>(`v1/changes?${query}`, { signal, exact: true });
      if (signal.aborted) return;
      const { error } = answer;
      if (error === undefined) {
        this.#show(answer.body, answer.length);
      } else if (error.code === "data_gap" || /^checkpoint_(?:expired|unknown)$/.test(error.code)) {
        this.#jump(error.message, error.resumeFrom);
      } else if (!error.retryable && !lacksAccess(error)) {
        return fill("tail-problem", error.message);
      }
      const isStuck = error !== undefined || answer.body.messages.at(-1)?.type === "halted";
      await sleep(isStuck ? RETRY_MS : BETWEEN_PAGES_MS);
    }
  }

  #show({ messages, checkpoint, upToDate }: Page, length: number): void {
    const changes = messages.flatMap((message) =>
      message.type === "transaction" ? message.changes.map((change) => ({ change, message })) : [],
    );
    this.#prepend(
      ...changes
        .slice(-ROWS)
        .map(({ change, message }) => changeView(change, message))
        .toReversed(),
    );
    this.#from = checkpoint ?? "now";
    if (!upToDate && (changes.length >= ROWS || length > PAGE.maxBytes / 2)) {
      this.#jump("Too many changes to show them all: skipped to the present. Subscribers miss nothing.");
    }
  }

  #jump(why: string, to = "now"): void {
    this.#prepend(element("li", { className: "marker" }, why));
    this.#from = to;
  }

  #prepend(...rows: HTMLElement[]): void {
    this.#list.prepend(...rows);
    while (this.#list.childElementCount > ROWS) this.#list.lastElementChild?.remove();
  }
}
