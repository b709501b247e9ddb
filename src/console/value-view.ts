import type { Field } from "../model/console-lines.ts";
import { formatBytes } from "../model/quantities.ts";
import { callForText } from "./api.ts";
import { button, element, paragraph, styled } from "./dom.ts";
import { legible } from "./wording.ts";

const EXCERPT = { characters: 60, beforeDifference: 15 };
/** Laying out more than this would hold up the page, so a longer value is saved as a file. */
const SHOWN_BYTES = 200_000;

/** A short piece of each image that a field has. Two long values that differ are cut where they begin to. */
export function excerptsOf({ before, after, isChanged }: Field): string[] {
  const texts = [before, after].flatMap((value) => (value ? [Array.from(value.text)] : []));
  const [old = [], now = []] = texts;
  const difference = isChanged ? old.findIndex((character, index) => character !== now[index]) : 0;
  const start = difference < EXCERPT.characters ? 0 : difference - EXCERPT.beforeDifference;
  const end = start + EXCERPT.characters;
  return texts.map(
    (text) => `${start > 0 ? "…" : ""}${text.slice(start, end).join("")}${text.length > end ? "…" : ""}`,
  );
}

/** A value as far as it has been loaded, with a way to the rest. */
export function valueView(field: Field, image: "before" | "after", place: string): HTMLElement {
  const { text, bytes } = field[image]!;
  const shown = styled("exact", legible(text), bytes ? "…" : "");
  const view = element("div", {}, field.isChanged ? element(image === "before" ? "del" : "ins", {}, shown) : shown);
  if (bytes === undefined) return view;

  const isShowable = bytes <= SHOWN_BYTES;
  const problem = paragraph("problem");
  async function load(self: HTMLElement): Promise<void> {
    const answer = await callForText("console/value", { query: { place, image, column: field.name } });
    problem.textContent = answer.error?.message ?? "";
    if (answer.error) return;
    if (!isShowable) return save(`${field.name}.json`, answer.body);
    shown.textContent = legible(answer.body);
    self.remove();
  }
  view.append(
    button(`${isShowable ? "Show" : "Save"} all ${formatBytes(bytes)}`, (self) => void load(self)),
    problem,
  );
  return view;
}

function save(download: string, text: string): void {
  const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
  element("a", { href, download }).click();
  URL.revokeObjectURL(href);
}
