import type { HaltRecord } from "../model/status.ts";
import { call, lacksAccess } from "./api.ts";
import { element, fill, onSubmit, part } from "./dom.ts";
import type { Content } from "./dom.ts";

const dialog = part("resume-dialog", HTMLDialogElement);
const form = part("resume-form", HTMLFormElement);
let shownId: string | undefined;

/** Remedies put what to type in backticks. */
const withCode = (text: string): Content[] =>
  text.split("`").map((piece, index) => (index % 2 === 0 ? piece : element("code", {}, piece)));

export function showHalt(halt: HaltRecord | undefined): void {
  // A confirmation holds for the halt that the operator read, and no other.
  if (halt?.id !== shownId) dialog.close();
  shownId = halt?.id;
  part("halt").hidden = halt === undefined;
  if (halt === undefined) return;
  const { unmet = [], ...details } = halt.details;
  const facts = Object.entries({ at: halt.at, ...details }).map(
    ([name, value]) => `${name}: ${[value].flat().join(", ")}`,
  );
  fill("halt-reason", halt.reason);
  fill(
    "halt-story",
    element("p", {}, halt.message),
    ...[unmet].flat().map((finding) => element("pre", {}, String(finding))),
    element("p", {}, element("b", {}, "Is data lost? "), ...withCode(halt.loss)),
    element("p", {}, element("b", {}, "What to do: "), ...withCode(halt.remedy)),
    element("p", { className: "note" }, facts.join(" · ")),
  );
}

export function offerResume(): void {
  part("resume").addEventListener("click", () => {
    fill("resume-problem");
    dialog.showModal();
  });
  part("resume-cancel").addEventListener("click", () => dialog.close());
  dialog.addEventListener("close", () => form.reset());
  onSubmit(form, (field) => void resume(field("how"), field("token") || undefined));
}

async function resume(how: string, token: string | undefined): Promise<void> {
  const body = JSON.stringify({ acceptGap: how !== "retry", toNow: how === "now", haltId: shownId });
  const { error } = await call("halt/resume", { method: "POST", body, token });
  if (error === undefined) return dialog.close();
  fill("resume-problem", lacksAccess(error) ? "Resuming needs the admin token." : error.message);
  if (lacksAccess(error)) {
    part("admin").hidden = false;
    part("admin").focus();
  }
}
