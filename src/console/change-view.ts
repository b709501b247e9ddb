import type { Change, Notice, RowChange, TransactionMessage } from "../model/messages.ts";
import { element, styled, table } from "./dom.ts";
import type { Content } from "./dom.ts";

const SUMMARY = { fields: 6, characters: 60 };
const DETAIL_CHARACTERS = 4000;

const clock = new Intl.DateTimeFormat("en-GB", {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  fractionalSecondDigits: 3,
});

/** A column's value as JSON text, in each image that the change has. */
interface Field {
  readonly name: string;
  readonly before: string | undefined;
  readonly after: string | undefined;
}

const isRow = (change: Change): change is RowChange => "before" in change || "after" in change;
const isChanged = ({ before, after }: Field): boolean =>
  before !== undefined && after !== undefined && before !== after;
const cut = (text = "", length: number): string => (text.length > length ? `${text.slice(0, length)}…` : text);
const nameOf = (named: Pick<Notice, "schema" | "table">): string => `${named.schema ?? "*"}.${named.table ?? "*"}`;

function fieldsOf(change: RowChange): Field[] {
  const [before, after] = [
    "before" in change ? change.before : undefined,
    "after" in change ? change.after : undefined,
  ];
  return Object.keys({ ...before, ...after }).map((name) => ({
    name,
    before: before && JSON.stringify(before[name]),
    after: after && JSON.stringify(after[name]),
  }));
}

/** One line, which opens to show the whole row. */
export function changeView(change: Change, { gtid, committedAt }: TransactionMessage): HTMLElement {
  const key = isRow(change) ? Object.values(change.key ?? {}).map((value) => JSON.stringify(value)) : [];
  const summary = element(
    "summary",
    {},
    element("time", { dateTime: committedAt }, clock.format(new Date(committedAt))),
    styled(`op ${change.op}`, change.op),
    element("span", {}, nameOf(change), " ", styled("muted", cut(key.join(", "), SUMMARY.characters))),
    element("span", {}, ...(isRow(change) ? gist(change) : [describeNotice(change)])),
  );
  const details = element("details", {}, summary);
  const open = (): void => {
    const origin = element("p", { className: "note" }, `${nameOf(change)} · ${gtid} · ${committedAt}`);
    details.append(element("div", { className: "images" }, isRow(change) ? images(change) : "", origin));
  };
  details.addEventListener("toggle", open, { once: true });
  return element("li", {}, details);
}

/** What an update changed, or the first columns of any other row. */
function gist(change: RowChange): Content[] {
  return fieldsOf(change)
    .filter((field) => (change.op === "update" ? isChanged(field) : !Object.hasOwn(change.key ?? {}, field.name)))
    .slice(0, SUMMARY.fields)
    .map((field) => {
      const [before, after] = sides(field, SUMMARY.characters);
      return styled("field", styled("muted", `${field.name} `), before, isChanged(field) ? " → " : "", after);
    });
}

function images(change: RowChange): HTMLElement {
  const isShown = [true, change.op !== "insert", change.op !== "delete"];
  const shown = <T>(cells: T[]): T[] => cells.filter((_, index) => isShown[index]);
  const rows = fieldsOf(change).map((field) => shown([field.name, ...sides(field, DETAIL_CHARACTERS)]));
  return table(shown(["Column", "Before", "After"]), rows);
}

function sides(field: Field, length: number): [Content, Content] {
  const [before, after] = [cut(field.before, length), cut(field.after, length)];
  return isChanged(field) ? [element("del", {}, before), element("ins", {}, after)] : [before, after];
}

function describeNotice(notice: Change): string {
  if (notice.op === "rename") return `to ${nameOf(notice.to)}`;
  if (notice.op !== "cascade") return "";
  return `a foreign key${notice.foreignKey ? ` to ${nameOf(notice.foreignKey)}` : ""} may have changed rows here`;
}
