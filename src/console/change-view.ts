import type { ChangeLine, Field, Line, ShownRow } from "../model/console-lines.ts";
import type { Notice } from "../model/messages.ts";
import { counted, formatCount } from "../model/quantities.ts";
import { element, paragraph, styled, table } from "./dom.ts";
import type { Content } from "./dom.ts";
import { excerptsOf, valueView } from "./value-view.ts";
import { clockTime, legible, nameOf, skippedGtids, skippedTables } from "./wording.ts";

const SUMMARY_FIELDS = { update: 12, other: 5 };
/** The size of a smaller transaction can be seen at a glance. */
const LARGE_TRANSACTION = 10;

const CROSSINGS: Partial<Record<ShownRow["op"], string>> = {
  entered: "This update moved the row into the filter. A subscriber gets it as an insert.",
  left: "This update moved the row out of the filter. A subscriber gets it as a delete.",
};

const exact = (text: string): HTMLElement => styled("exact", legible(text));

export function lineView(line: Line): HTMLElement {
  if (line.type === "change") return changeView(line);
  const { gap } = line;
  const text = `Gap (${gap.reason}). Skipped: ${skippedGtids(gap)}. Tables: ${skippedTables(gap)}.`;
  return element("li", { className: "marker" }, text);
}

/** One line, which opens to show the whole row. */
function changeView(line: ChangeLine): HTMLElement {
  const { change, committedAt, gtid, number, isLast } = line;
  const isRow = "fields" in change;
  const summary = element(
    "summary",
    // The list is one stop for the Tab key. With a stop on each line, new ones would come faster than it can leave them.
    { tabIndex: -1 },
    element("time", { dateTime: committedAt }, clockTime(committedAt, "milliseconds")),
    styled(`op ${change.op}`, change.op),
    element("span", {}, exact(nameOf(change)), " ", styled("muted", ...(isRow ? keyOf(change) : []))),
    element("span", {}, ...(isRow ? gist(change) : [describeNotice(change)])),
  );
  const details = element("details", {}, summary);
  const open = (): void => {
    const origin = paragraph("note", `Change ${formatCount(number)} of transaction ${gtid} · ${committedAt}`);
    const row = isRow ? [paragraph("note", CROSSINGS[change.op] ?? ""), images(change, line.place)] : [];
    details.append(element("div", { className: "images" }, ...row, origin));
  };
  details.addEventListener("toggle", open, { once: true });
  const size = paragraph("transaction", `A transaction of ${counted(number, "change")}`);
  return element("li", {}, isLast && number >= LARGE_TRANSACTION ? size : "", details);
}

const keyOf = ({ fields }: ShownRow): Content[] =>
  fields
    .filter(({ isKey }) => isKey)
    .flatMap((field, index) => [index > 0 ? ", " : "", exact(excerptsOf(field).at(-1)!)]);

/** What an update changed, or the first columns of any other row. */
function gist({ op, fields }: ShownRow): Content[] {
  const isUpdate = op !== "insert" && op !== "delete";
  const telling = fields.filter((field) => (isUpdate ? field.isChanged : !field.isKey));
  if (isUpdate && telling.length === 0) return [styled("muted", "none of the columns shown has changed")];
  const shown = telling.slice(0, SUMMARY_FIELDS[isUpdate ? "update" : "other"]);
  const rest = telling.length - shown.length;
  return [...shown.map(fieldGist), rest > 0 ? styled("field muted", `+${rest} more`) : ""];
}

function fieldGist(field: Field): HTMLElement {
  const [first = "", second = ""] = excerptsOf(field).map(exact);
  const values = field.isChanged ? [element("del", {}, first), " → ", element("ins", {}, second)] : [first];
  return styled("field", styled("muted", exact(field.name), " "), ...values);
}

function images({ op, fields }: ShownRow, place: string): HTMLElement {
  const sides = (["before", "after"] as const).filter((side) => op !== (side === "before" ? "insert" : "delete"));
  const rows = fields.map((field) => [exact(field.name), ...sides.map((side) => valueView(field, side, place))]);
  return table(["Column", ...sides.map((side) => (side === "before" ? "Before" : "After"))], rows);
}

function describeNotice(notice: Notice): string {
  if (notice.op === "rename") return `to ${nameOf(notice.to)}`;
  if (notice.op === "alter" && notice.rowsChanged === false) return "no row reads differently";
  if (notice.op !== "cascade") return "";
  return `a foreign key${notice.foreignKey ? ` to ${nameOf(notice.foreignKey)}` : ""} may have changed rows here`;
}
