import { createCollection } from "@tanstack/db";
import { expect, onTestFinished, test } from "vitest";
import { tailraceCollectionOptions } from "../../src/client/tanstack.ts";
import { useShop } from "../consumers/shop.ts";

const shop = useShop();

function collectionOf(options = {}) {
  const given = { url: shop.gateway.url, table: "shop.orders", getKey: ({ id }) => id, ...options };
  const collection = createCollection(tailraceCollectionOptions<any>(given));
  onTestFinished(() => collection.cleanup());
  return collection;
}

test("an optimistic write shows at once, and gives way to what was committed with no step back", async () => {
  const [id] = await shop.write(1, { note: "old" });
  const orders = collectionOf({
    where: { tenant: 1 },
    onInsert: ({ transaction }) => shop.mysql.sql("INSERT orders VALUES (?, 2, '')", [transaction.mutations[0].key]),
    onUpdate: ({ transaction }) =>
      shop.mysql.sql("UPDATE orders SET note = UPPER(?)", [transaction.mutations[0].changes.note]),
    onDelete: () => Promise.reject(new Error("No.")),
  });
  await orders.preload();
  const notes: string[] = [];
  orders.subscribeChanges(() => notes.push(orders.get(id)?.note), { includeInitialState: true });
  await orders.update(id, (order) => void (order.note = "new")).isPersisted.promise;
  expect([...new Set(notes)]).toEqual(["old", "new", "NEW"]);
  expect(notes.lastIndexOf("old")).toBe(0);

  await expect(orders.delete(id).isPersisted.promise).rejects.toThrow("No.");
  // The backend files this one under another tenant, so it never arrives.
  await orders.insert({ id: -1, tenant: 1, note: "" }).isPersisted.promise;
  expect([...orders.keys()]).toEqual([id]);
});

test("a collection follows a migration and a drop, and fails if it is refused", async () => {
  const [kept, deleted] = await shop.write(2, { table: "other" });
  const other = collectionOf({ table: "shop.other" });
  await other.preload();
  await shop.mysql.sql("ALTER TABLE other RENAME COLUMN note TO remark; DELETE FROM other WHERE id = ?", [deleted]);
  await other.utils.barrier();
  expect(other.toArray).toMatchObject([{ id: kept, remark: "é" }]);
  expect(other.get(kept)).not.toHaveProperty("note");
  await shop.mysql.sql("DROP TABLE other");
  await other.utils.barrier();
  expect(other.size).toBe(0);

  await expect(collectionOf({ table: "mysql.user" }).preload()).rejects.toMatchObject({ code: "invalid_request" });
  expect(() => collectionOf({ table: "shop.*" })).toThrow("one table");
});
