import { expect, test } from "vitest";
import { useShop } from "../consumers/shop.ts";
import { compile } from "../manual/compile.ts";
import { tailrace } from "../support/command.ts";
import { changesOf } from "../support/gateway.ts";

const shop = useShop();

/** Each column's definition, a value, and the type that it should get. */
const COLUMNS = [
  ["BIGINT UNSIGNED PRIMARY KEY", "1", "string"],
  ["MEDIUMINT", "NULL", "number | null"],
  ...["BOOLEAN", "YEAR", "FLOAT", "DOUBLE", "BIT(32)"].map((type) => [`${type} NOT NULL`, "1", "number"]),
  ...["BIT(33)", "DECIMAL(5,2)", "CHAR(2)", "TINYTEXT", "VARBINARY(2)", "LONGBLOB", "TIME"].map((type) => [
    `${type} NOT NULL`,
    "1",
    "string",
  ]),
  ...["DATE", "DATETIME(3)", "TIMESTAMP"].map((type) => [`${type} NOT NULL`, "'2027-01-02'", "string"]),
  [String.raw`ENUM('it''s', 'a"\\b') NOT NULL`, "2", String.raw`"it's" | "a\"\\b" | ""`],
  ["ENUM('😀') NOT NULL", "1", "string"],
  ["SET('a', 'b')", "3", '("a" | "b")[] | null'],
  ["JSON", "'[1]'", "unknown"],
  ["POINT NOT NULL", "POINT(1, 2)", "{ srid: number; wkb: string }"],
  ["GEOMETRYCOLLECTION", "NULL", "{ srid: number; wkb: string } | null"],
];

test("the printed types fit the rows on the wire, and narrow subscribe, drain and keepCopy by table", async () => {
  const from = await shop.now();
  await shop.mysql.sql(`CREATE TABLE \`every "type"\` (${COLUMNS.map(([type], i) => `\`${i} */\` ${type}`).join()});
    INSERT INTO \`every "type"\` VALUES (${COLUMNS.map(([, value]) => value).join()})`);
  await shop.now();
  const { code, stdout, stderr } = await tailrace(["types", "--url", shop.gateway.url]);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toContain(COLUMNS.map(([, , type], i) => `    "${i} */": ${type};\n`).join(""));

  const { after } = changesOf((await shop.gateway.drain({ from })).messages).at(-1);
  const main = `import { drain, joinParts, keepCopy, subscribe } from "tailrace/client";
    import type { Tables } from "./tables.ts";
    export const row: Tables['shop.every "type"'] = ${JSON.stringify(after)};
    const url = "";
    for await (const { changes = [] } of joinParts(subscribe<Tables>({ url }))) {
      for (const change of changes) {
        if (change.table === "orders" && change.op === "update") change.before.note satisfies string | null;
        // @ts-expect-error Not every table has it.
        if (change.op === "insert") change.after.note;
        // @ts-expect-error Only with sync.
        if (change.op === "reload") break;
      }
    }
    for await (const { changes = [] } of subscribe<Tables>({ url, sync: true })) {
      for (const change of changes) if (change.op === "reload") change.columns?.[0]?.type.length;
    }
    await drain<Tables>({ url, consumer: "a" }, ([message]) => {
      for (const change of message.changes) if (change.table === "orders") change.after?.id satisfies number | undefined;
    });
    const copy = keepCopy<Tables>({ url, onChange: ([write]) => write.table === "shop.other" && write.row?.tenant });
    copy.rows("shop.orders")[0].id satisfies number;
    // @ts-expect-error There is no such table.
    copy.rows("shop.order");`;
  expect(await compile({ "tables.ts": stdout, "main.ts": main })).toBe("");
});
