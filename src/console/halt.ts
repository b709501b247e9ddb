import { HALTS } from "../model/halts.ts";
import type { HaltAdvice, HaltReason } from "../model/halts.ts";
import type { ResumeChoices } from "../model/resume-choices.ts";
import type { HaltRecord } from "../model/status.ts";
import { element, fill, part } from "./dom.ts";
import type { Content } from "./dom.ts";
import { CHOICE_NAMES, ResumeDialog } from "./resume-dialog.ts";
import { clockTime, skippedGtids, skippedTables } from "./wording.ts";

export type StandingHalt = HaltRecord & ResumeChoices & { readonly reason: HaltReason };

const dialog = new ResumeDialog();

/** The catalogue of halts puts what to type in backticks. */
const withCode = (text: string): Content[] =>
  text.split("`").map((piece, index) => (index % 2 === 0 ? piece : element("code", {}, piece)));

const answer = (question: string, ...text: Content[]): HTMLElement =>
  element("p", {}, element("b", {}, `${question} `), ...text);

export function showHalt(halt: StandingHalt | undefined): void {
  dialog.follow(halt);
  part("halt").hidden = halt === undefined;
  if (halt === undefined) return;
  part("resume").hidden = halt.choices.length === 0;
  fill("halt-reason", halt.reason);
  fill("halt-again", dialog.wasInVain ? "The feed was resumed, and halted again for the same cause." : "");
  fill(
    "halt-story",
    element("p", {}, halt.message),
    factsOf(halt),
    ...[halt.details.unmet ?? []].flat().map((finding) => element("pre", {}, String(finding))),
    answer("Is data lost?", halt.loss),
    answer("What to do:", ...withCode(HALTS[halt.reason].fix)),
    answer("Which choice can work?", outlookOf(halt)),
  );
}

function factsOf({ at, details: { gtid, ...details }, skips }: StandingHalt): HTMLElement {
  const facts = {
    Since: clockTime(at),
    Transaction: gtid,
    "A gap would skip": skips && skips.gtids !== (gtid ?? details.missing) ? skippedGtids(skips) : undefined,
    ...details,
    unmet: undefined,
    ...(skips?.tables && { schema: undefined, table: undefined, tables: skippedTables(skips) }),
  };
  const items = Object.entries(facts).flatMap(([name, value]) =>
    value === undefined ? [] : [element("dt", {}, name), element("dd", {}, [value].flat().join(", "))],
  );
  return element("dl", { className: "facts" }, ...items);
}

function outlookOf({ reason, choices }: StandingHalt): string {
  const [retry, acceptGap] = [`“${CHOICE_NAMES.retry}”`, `“${CHOICE_NAMES.acceptGap}”`];
  if (choices.length === 0) return "None here. This edge goes on by itself once its publisher is resumed.";
  if (!choices.includes("acceptGap")) return `${retry}, once the cause is mended. There is nothing to skip.`;
  if (!choices.includes("retry")) return `${acceptGap}. ${retry} would halt at the same place.`;
  const { acceptGapIf }: HaltAdvice = HALTS[reason];
  return `${retry} if the cause has been mended. ${acceptGap} if ${acceptGapIf ?? "it cannot be"}.`;
}
