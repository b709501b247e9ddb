import { counted, formatBytes } from "../model/quantities.ts";
import type { Status } from "../model/status.ts";
import type { TableShape } from "../model/table-shape.ts";
import { call } from "./api.ts";
import { button, element, fill, paragraph, part, styled, table } from "./dom.ts";
import type { FilterForm } from "./filter-form.ts";
import { legible, nameOf } from "./wording.ts";

const REFRESH_MS = 10_000;
const LISTED_TABLES = 500;

/** Keeps the list of tables, and the filter's pickers, as the gateway has them. */
export function watchTables(form: FilterForm): void {
  let shown = "";
  async function refresh(): Promise<void> {
    const answer = await call<{ tables: TableShape[] }>("v1/tables");
    if (answer.error || JSON.stringify(answer.body) === shown) return;
    shown = JSON.stringify(answer.body);
    const { tables } = answer.body;
    form.offer(tables);
    const unlisted = tables.length > LISTED_TABLES ? `And ${counted(tables.length - LISTED_TABLES, "other")}.` : "";
    part("tables").replaceChildren(
      ...tables.slice(0, LISTED_TABLES).map((one) => tableView(one, form)),
      styled("muted", tables.length === 0 ? "No table is captured yet." : unlisted),
    );
  }
  setInterval(() => void refresh(), REFRESH_MS);
  void refresh();
}

function tableView(schema: TableShape, form: FilterForm): HTMLElement {
  const details = element("details", {}, element("summary", {}, styled("exact", nameOf(schema))));
  const open = (): void => {
    const rows = schema.columns.map(({ name, type, nullable }) => [
      element("span", {}, styled("exact", legible(name)), styled("muted", schema.key?.includes(name) ? " key" : "")),
      styled("muted", nullable ? `${type}, or null` : type),
    ]);
    details.append(
      table(["Column", "Type"], rows),
      button("Show its changes", () => form.showOnly(schema)),
    );
  };
  details.addEventListener("toggle", open, { once: true });
  return details;
}

export function showCascades(cascades: Status["cascades"]): void {
  part("cascades-card").hidden = cascades === undefined;
  if (cascades === undefined) return;
  const { ready, tables, storeBytes } = cascades;
  const summary =
    tables.length === 0 ? "No foreign key changes a captured table." : `Holds ${formatBytes(storeBytes)}.`;
  fill("cascades-note", ready ? summary : `Loading. ${formatBytes(storeBytes)} so far.`);
  // Those that need a look come first.
  const rows = tables
    .toSorted((a, b) => Number(a.state === "rows") - Number(b.state === "rows"))
    .slice(0, LISTED_TABLES)
    .map((one) => [element("div", {}, nameOf(one), paragraph("warning", one.why ?? "")), one.state]);
  fill("cascades", rows.length === 0 ? "" : table(["Table", "Cascades as"], rows));
}
