import { counted } from "../model/quantities.ts";
import type { DeadLetterStatus } from "../model/status.ts";
import { AdminActions } from "./admin.ts";
import { call } from "./api.ts";
import { button, element, fill, paragraph, part, styled } from "./dom.ts";
import { clockTime, nameOf } from "./wording.ts";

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
    const page = await call<{ deadLetters: DeadLetterStatus[]; next?: string }>(path, { query: { after } });
    if (page.error) return this.#admin.complain(page.error.message);
    const { deadLetters, next } = page.body;
    this.#list.append(...deadLetters.map((letter) => this.#letterView(`${path}/${letter.id}`, letter)));
    if (next === undefined) return;
    const more = button("Show more", () => {
      more.remove();
      void this.#load(path, next);
    });
    this.#list.append(more);
  }

  #letterView(path: string, { at, error, retrying, messages }: DeadLetterStatus): HTMLElement {
    const transactions = messages.filter((message) => message.type === "transaction");
    const changes = transactions.flatMap((message) => message.changes);
    const tables = [...new Set(changes.map(nameOf))].join(", ");
    const actions = element("div", { className: "buttons" });
    const act = async (target: string, method: string, outcome: string): Promise<void> => {
      if (await this.#admin.perform(target, { method })) actions.replaceChildren(styled("muted", outcome));
    };
    const retry = (): void => void act(`${path}/retry`, "POST", "It is being delivered again.");
    const discard = button("Discard for good", () => void act(path, "DELETE", "Discarded."));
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
    if (this.#canAct) actions.append(button("Retry", retry), askToDiscard);
    return element(
      "li",
      {},
      element("b", {}, `${counted(changes.length, "change")} to ${tables}`),
      paragraph(
        "note",
        `Set aside at ${clockTime(at)} · ${transactions[0]?.gtid}${retrying ? " · being retried" : ""}`,
      ),
      paragraph("problem", error),
      actions,
    );
  }
}
