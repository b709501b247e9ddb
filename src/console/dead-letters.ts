import type { Change } from "../model/messages.ts";
import { counted } from "../model/quantities.ts";
import type { DeadLetterStatus } from "../model/status.ts";
import { AdminActions } from "./admin.ts";
import { call, sleep } from "./api.ts";
import { button, element, fill, paragraph, part, styled } from "./dom.ts";
import { clockTime, legible, nameOf } from "./wording.ts";

const LISTED_CHANGES = 5;
/** A consumer that is pulled may not come for hours, so the looks at a retried letter grow rarer. */
const LOOK_MS = { first: 250, longest: 5000 };

const listLetters = (path: string, query: Record<string, string>) =>
  call<{ deadLetters: DeadLetterStatus[]; next?: string }>(path, { query });

/** Which rows a letter is about, for whoever must decide to retry or discard it. */
function listChanges(changes: readonly Change[]): string {
  const listed = changes.slice(0, LISTED_CHANGES).map((change) => {
    const key = "key" in change && change.key ? ` ${legible(JSON.stringify(change.key))}` : "";
    return `${change.op} ${nameOf(change)}${key}`;
  });
  return listed.join(", ") + (changes.length > listed.length ? ` and ${changes.length - listed.length} more` : "");
}

/** One consumer's dead letters, each with a retry and a discard. */
export class DeadLettersDialog {
  readonly #dialog = part("letters-dialog", HTMLDialogElement);
  readonly #list = part("letters");
  readonly #admin = new AdminActions(
    part("letters-admin"),
    "This gateway has no admin token, so nobody can retry or discard these. Restart it with --admin-token.",
  );
  #canAct = false;

  constructor() {
    part("letters-close").addEventListener("click", () => this.#dialog.close());
  }

  async open(consumer: string): Promise<void> {
    this.#canAct = await this.#admin.prepare();
    fill("letters-title", `Dead letters of ${consumer}`);
    this.#list.replaceChildren();
    await this.#load(`v1/consumers/${encodeURIComponent(consumer)}/dead-letters`, "0");
    this.#dialog.showModal();
  }

  async #load(path: string, after: string): Promise<void> {
    const page = await listLetters(path, { after });
    if (page.error) return this.#admin.complain(page.error.message);
    const { deadLetters, next } = page.body;
    this.#list.append(...deadLetters.map((letter) => this.#letterView(path, letter)));
    if (next === undefined) return;
    const more = button("Show more", () => {
      more.remove();
      void this.#load(path, next);
    });
    this.#list.append(more);
  }

  #letterView(path: string, { id, at, error, retrying, messages }: DeadLetterStatus): HTMLElement {
    const transactions = messages.filter((message) => message.type === "transaction");
    const changes = transactions.flatMap((message) => message.changes);
    const tables = [...new Set(changes.map(nameOf))].join(", ");
    const problem = paragraph("problem", error);
    const actions = element("div", { className: "buttons" });
    const say = (outcome: string): void => actions.replaceChildren(styled("muted", outcome));
    const retry = async (): Promise<void> => {
      if (!(await this.#admin.perform(`${path}/${id}/retry`, { method: "POST" }))) return;
      say("It is being delivered again.");
      const outcome = await this.#outcomeOfRetry(path, id, actions);
      if (outcome === "gone") {
        problem.remove();
        say("Done: it is no longer a dead letter.");
      } else if (outcome) {
        const view = this.#letterView(path, { ...outcome, error: `It failed again: ${outcome.error}` });
        actions.closest("li")?.replaceWith(view);
      }
    };
    const discardForGood = async (): Promise<void> => {
      if (await this.#admin.perform(`${path}/${id}`, { method: "DELETE" })) say("Discarded.");
    };
    const discard = button("Discard for good", () => void discardForGood());
    // It takes the place of "Discard…", so that a double click discards nothing.
    const keep = button("Keep the letter", () => {
      discard.remove();
      keep.replaceWith(askToDiscard);
      askToDiscard.focus();
    });
    const askToDiscard = button("Discard…", () => {
      askToDiscard.replaceWith(keep, discard);
      keep.focus();
    });
    if (this.#canAct)
      actions.append(
        button("Retry", () => void retry()),
        askToDiscard,
      );
    return element(
      "li",
      {},
      element("b", {}, `${counted(changes.length, "change")} to ${tables}`),
      paragraph(
        "note",
        `Set aside at ${clockTime(at)} · ${transactions[0]?.gtid}${retrying ? " · being retried" : ""}`,
      ),
      paragraph("note", listChanges(changes)),
      problem,
      actions,
    );
  }

  /** Waits until the letter has gone or has been set aside again, for as long as `view` can be seen. */
  async #outcomeOfRetry(path: string, id: string, view: HTMLElement): Promise<DeadLetterStatus | "gone" | undefined> {
    for (let ms = LOOK_MS.first; this.#dialog.open && view.isConnected; ms = Math.min(ms * 2, LOOK_MS.longest)) {
      await sleep(ms);
      const page = await listLetters(path, { after: String(Number(id) - 1), limit: "1" });
      if (page.error) continue;
      const [letter] = page.body.deadLetters;
      if (letter?.id !== id) return "gone";
      if (!letter.retrying) return letter;
    }
    return undefined;
  }
}
