import type { ResumeChoice } from "../model/resume-choices.ts";
import { AdminActions } from "./admin.ts";
import { element, onSubmit, part, styled } from "./dom.ts";
import type { StandingHalt } from "./halt.ts";
import { skippedGtids, skippedTables } from "./wording.ts";

export const CHOICE_NAMES: Record<ResumeChoice, string> = {
  retry: "Try again",
  acceptGap: "Accept the gap",
  toNow: "Skip to the present",
};

/** A halt that comes later than this after a resume is news, and not the resume's outcome. */
const OUTCOME_MS = 60_000;

/** Asks how to resume. A confirmation holds for the halt that the operator read, and no other. */
export class ResumeDialog {
  readonly #dialog = part("resume-dialog", HTMLDialogElement);
  readonly #admin = new AdminActions(
    part("resume-admin"),
    "This gateway has no admin token, so nobody can resume it. Restart it with --admin-token. The halt will still stand.",
  );
  #halt: StandingHalt | undefined;
  #resumed: { readonly halt: StandingHalt; readonly at: number } | undefined;
  /** Whether the halt is the one that was last resumed from here, come back. */
  wasInVain = false;

  constructor() {
    part("resume").addEventListener("click", () => void this.#open());
    part("resume-cancel").addEventListener("click", () => this.#dialog.close());
    onSubmit(part("resume-form", HTMLFormElement), (field) => void this.#resume(field("how")));
  }

  follow(halt: StandingHalt | undefined): void {
    if (halt?.id === this.#halt?.id) return void (this.#halt = halt);
    this.#dialog.close();
    this.#halt = halt;
    const resumed = this.#resumed;
    this.wasInVain =
      resumed !== undefined &&
      Date.now() - resumed.at < OUTCOME_MS &&
      halt?.reason === resumed.halt.reason &&
      halt.details.gtid === resumed.halt.details.gtid;
  }

  async #open(): Promise<void> {
    const halt = this.#halt;
    part("resume-confirm", HTMLButtonElement).disabled = !(await this.#admin.prepare());
    if (halt === undefined || halt.id !== this.#halt?.id) return;
    const offered = new Set<ResumeChoice>([...halt.choices, "retry"]);
    part("resume-choices").replaceChildren(...[...offered].map((choice) => choiceView(choice, halt)));
    this.#dialog.showModal();
  }

  async #resume(how: string): Promise<void> {
    const halt = this.#halt!;
    const body = JSON.stringify({ acceptGap: how !== "retry", toNow: how === "toNow", haltId: halt.id });
    this.#resumed = { halt, at: Date.now() };
    if (await this.#admin.perform("halt/resume", { method: "POST", body })) this.#dialog.close();
    else this.#resumed = undefined;
  }
}

function choiceView(choice: ResumeChoice, halt: StandingHalt): HTMLElement {
  const canWork = halt.choices.includes(choice);
  // Where there is anything to decide, the operator decides it.
  const checked = halt.choices.length === 1;
  const cost = choice === "retry" ? "" : styled("tag bad", "loses data");
  const verdict = canWork ? cost : styled("tag", "will halt again");
  return element(
    "label",
    { className: "choice" },
    element("input", { type: "radio", name: "how", value: choice, required: true, checked }),
    element("span", {}, element("b", {}, CHOICE_NAMES[choice], " ", verdict), effectOf(choice, halt)),
  );
}

function effectOf(choice: ResumeChoice, { choices, skips }: StandingHalt): string {
  if (choice === "toNow") return "Also drops all that the source has committed since the halt.";
  if (choice === "retry") {
    return choices.includes(choice)
      ? "Skips nothing. If the cause is still there, the feed halts again."
      : "Skips nothing, so the feed meets the same obstacle, unless the gateway has been upgraded.";
  }
  const what = typeof skips?.gtids === "string" ? skippedGtids(skips) : "what cannot be read";
  const tables = skips?.tables ? ` Changes to ${skippedTables(skips)} are lost for good.` : "";
  return `Skips ${what}.${tables} Subscribers with sync reload, and the others need a new snapshot.`;
}
