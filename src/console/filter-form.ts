import { displayName } from "../model/table-name.ts";
import type { TableName } from "../model/table-name.ts";
import { formatGlob, splitList } from "../model/table-patterns.ts";
import type { TableShape } from "../model/table-shape.ts";
import { element, fill, onSubmit, part } from "./dom.ts";

/** Feed parameters, as they were typed. */
export type Filter = Readonly<Record<string, string>>;

const TEXTS = ["tables", "columns", "where"] as const;
type Text = (typeof TEXTS)[number];

const input = (name: Text): HTMLInputElement => part(`filter-${name}`, HTMLInputElement);
const picker = (name: Text): HTMLSelectElement => part(`pick-${name}`, HTMLSelectElement);

/** The filter lives in the page's address, so it survives Back and a reload, and can be sent to a colleague. */
export class FilterForm {
  readonly #form = part("filter", HTMLFormElement);
  readonly #ops = [...this.#form.querySelectorAll<HTMLInputElement>("[name=ops]")];
  readonly #onChange: (filter: Filter) => void;
  #tables: readonly TableShape[] = [];

  constructor(onChange: (filter: Filter) => void) {
    this.#onChange = onChange;
    onSubmit(this.#form, () => this.#apply());
    this.#form.addEventListener("change", ({ target }) => {
      const picked = TEXTS.find((name) => picker(name) === target);
      if (picked) this.#pick(picked);
      else if (this.#query() !== location.hash.slice(1)) this.#apply();
    });
    addEventListener("popstate", () => this.#restore());
    this.#restore();
  }

  offer(tables: readonly TableShape[]): void {
    this.#tables = tables;
    const named = new Set(splitList(input("tables").value));
    const chosen = tables.filter((table) => named.has(displayName(table)));
    const columns = (chosen.length > 0 ? chosen : tables).flatMap((table) => table.columns);
    const names = [...new Set(columns.map(({ name }) => formatGlob([name])))];
    for (const text of TEXTS) {
      const options = (text === "tables" ? tables.map(displayName) : names).map((name) => new Option(name, name));
      fill(`pick-${text}`, element("option", { value: "", hidden: true }, "▾"), ...options);
      picker(text).value = "";
    }
  }

  showOnly(table: TableName): void {
    this.#form.reset();
    input("tables").value = displayName(table);
    this.#apply();
    this.#form.scrollIntoView({ block: "nearest" });
  }

  #pick(text: Text): void {
    const [field, name] = [input(text), picker(text).value];
    picker(text).value = "";
    if (text !== "where") {
      field.value = [...new Set([...splitList(field.value), name])].join(", ");
      return this.#apply();
    }
    const conditions = field.value.trim().slice(1, -1).trim();
    field.value = `{${conditions}${conditions ? ", " : ""}${JSON.stringify(name)}: }`;
    field.focus();
    field.setSelectionRange(field.value.length - 1, field.value.length - 1);
  }

  #query(): string {
    const ops = this.#ops.filter(({ checked }) => checked).map(({ value }) => value);
    const typed = TEXTS.map((name) => [name, input(name).value.trim()]).filter(([, value]) => value !== "");
    return String(new URLSearchParams(ops.length < this.#ops.length ? [...typed, ["ops", ops.join(",")]] : typed));
  }

  #apply(): void {
    const query = this.#query();
    const filter = Object.fromEntries(new URLSearchParams(query));
    if (filter.ops === "") return fill("tail-problem", "Choose at least one operation.");
    if (query !== location.hash.slice(1)) history.pushState(null, "", `#${query}`);
    this.offer(this.#tables);
    this.#onChange(filter);
  }

  #restore(): void {
    const given = new URLSearchParams(location.hash.slice(1));
    for (const name of TEXTS) input(name).value = given.get(name) ?? "";
    for (const op of this.#ops) op.checked = (given.get("ops") || op.value).split(",").includes(op.value);
    history.replaceState(null, "", this.#query() ? `#${this.#query()}` : location.pathname);
    this.#apply();
  }
}
