import type { ResumeChoices } from "../model/resume-choices.ts";
import type { HaltRecord } from "../model/status.ts";
import { element, fill, part } from "./dom.ts";
import type { Content } from "./dom.ts";
import { CHOICE_NAMES, ResumeDialog } from "./resume-dialog.ts";
import { clockTime, skippedGtids, skippedTables } from "./wording.ts";

export type StandingHalt = HaltRecord & ResumeChoices;

/** The catalogue of halts speaks of the command and the API. Here those are buttons and the list of facts. */
const IN_CONSOLE_TERMS: readonly (readonly [RegExp, string])[] = [
  [/If the halt names a transaction, step over it with `.*$/, ""],
  [/\brun (?=`tailrace resume)/g, "choose "],
  [/\bRun (?=`tailrace resume)/g, "Choose "],
  [/`tailrace resume`, with `--accept-gap`/g, `“${CHOICE_NAMES.retry}”, or “${CHOICE_NAMES.acceptGap}”`],
  [/`(?:tailrace resume )?--accept-gap`/g, `“${CHOICE_NAMES.acceptGap}”`],
  [/`tailrace resume`/g, `“${CHOICE_NAMES.retry}”`],
  [/ in `details\.\w+`/g, " named above"],
  [/`details\.(\w+)`/g, "the $1 above"],
];

const dialog = new ResumeDialog();

/** Remedies put what to type in backticks. */
const advice = (text: string): Content[] =>
  IN_CONSOLE_TERMS.reduce((reworded, [pattern, words]) => reworded.replace(pattern, words), text)
    .split("`")
    .map((piece, index) => (index % 2 === 0 ? piece : element("code", {}, piece)));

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
    answer("Is data lost?", ...advice(lossOf(halt))),
    answer("What to do:", ...advice(halt.remedy)),
    answer("Which choice can work?", outlookOf(halt)),
  );
}

function factsOf({ at, details: { gtid, ...details }, skips }: StandingHalt): HTMLElement {
  const facts = {
    Since: clockTime(at),
    Transaction: gtid,
    "A gap would skip": skips && skips.gtids !== gtid ? skippedGtids(skips) : undefined,
    ...details,
    unmet: undefined,
    ...(skips?.tables && { schema: undefined, table: undefined, tables: skippedTables(skips) }),
  };
  const items = Object.entries(facts).flatMap(([name, value]) =>
    value === undefined ? [] : [element("dt", {}, name), element("dd", {}, [value].flat().join(", "))],
  );
  return element("dl", { className: "facts" }, ...items);
}

function lossOf({ loss, details: { gtid } }: StandingHalt): string {
  if (!loss.includes("`details.gtid`")) return loss;
  if (gtid === undefined) return "Nothing so far: the feed halted before it met a transaction that it cannot deliver.";
  return "Yes: this one transaction cannot be delivered. Everything before it was, and nothing after it is lost.";
}

function outlookOf({ choices }: StandingHalt): string {
  const [retry, acceptGap] = [`“${CHOICE_NAMES.retry}”`, `“${CHOICE_NAMES.acceptGap}”`];
  if (choices.length === 0) return "None here. Resume the publisher.";
  if (!choices.includes("acceptGap")) return `${retry}, once the cause is mended. There is nothing to skip.`;
  if (choices.includes("retry")) return `${retry} if the cause has been mended, and otherwise ${acceptGap}.`;
  return `${acceptGap}, after which subscribers need a new snapshot. ${retry} would halt at the same place, unless the gateway has since been upgraded.`;
}
