// Two collections and a live join. In React, Vue or Svelte, `useLiveQuery` takes the same query.
import { createCollection, createLiveQueryCollection, eq } from "@tanstack/db";
import { tailraceCollectionOptions } from "tailrace/tanstack";
import type { Tables } from "../tables.ts";

const show = (role: string, text: string) => (document.querySelector(`[role=${role}]`)!.textContent = text);

const customers = createCollection(
  tailraceCollectionOptions<Tables["shop.customers"]>({
    url: "/feed",
    table: "shop.customers",
    getKey: ({ id }) => id,
  }),
);

const orders = createCollection(
  tailraceCollectionOptions<Tables["shop.orders"]>({
    url: "/feed",
    table: "shop.orders",
    getKey: ({ id }) => id,
    onStatus: ({ state, error }) => show("status", `${state}. ${error instanceof Error ? error.message : ""}`),
    // The page shows the change at once. If this throws it is undone, and otherwise MySQL's row takes its place.
    async onUpdate({ transaction }) {
      const { key, changes } = transaction.mutations[0];
      const headers = { "content-type": "application/json" };
      const response = await fetch(`/orders/${key}`, { method: "PATCH", headers, body: JSON.stringify(changes) });
      if (!response.ok) throw new Error(await response.text());
    },
  }),
);

const lines = createLiveQueryCollection((query) =>
  query
    .from({ order: orders })
    .innerJoin({ customer: customers }, ({ order, customer }) => eq(order.customer_id, customer.id))
    .orderBy(({ order }) => order.id)
    .select(({ order, customer }) => ({ order, name: customer.name })),
);

function addRow(id: number): HTMLTableRowElement {
  const row = Object.assign(document.createElement("tr"), { id: `order-${id}` });
  for (let cell = 0; cell < 4; cell++) row.insertCell();
  const box = row.insertCell().appendChild(document.createElement("input"));
  Object.assign(box, { type: "checkbox", ariaLabel: `Order ${id} is a gift` });
  box.addEventListener("change", () => {
    const change = orders.update(id, (order) => void (order.gift = Number(box.checked)));
    change.isPersisted.promise.then(
      () => show("alert", ""),
      (error: Error) => show("alert", error.message),
    );
  });
  return row;
}

function render(): void {
  const body = document.querySelector("tbody")!;
  const rows = lines.toArray.map(({ order, name }) => {
    const row = body.rows.namedItem(`order-${order.id}`) ?? addRow(order.id);
    [order.id, name, order.total, order.status].forEach((text, cell) => (row.cells[cell].textContent = String(text)));
    row.querySelector("input")!.checked = order.gift === 1;
    return row;
  });
  // Rows that stay are not moved, so that they keep the focus.
  for (const row of Array.from(body.rows)) if (!rows.includes(row)) row.remove();
  rows.forEach((row, index) => body.rows[index] === row || body.insertBefore(row, body.rows[index] ?? null));
}

lines.subscribeChanges(render, { includeInitialState: true });
