import { readFileSync, readdirSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { skipValue } from "../../../src/model/layout/json-scan.ts";
import { startGateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { selectAsWire } from "../../support/oracle.ts";
import { LAX_SESSION, randomTable } from "../../support/random-table.ts";
import { expectSameRows, follow } from "./follow.ts";

const mysql = await startMysql();
const gateway = await startGateway(mysql);
afterAll(() => Promise.all([gateway.destroy(), mysql.destroy()]));

/** The text of each row's last image, by the text of its table and key: parsing would hide `1.0` and `-0`. */
function rowTexts(pages: string) {
  const bytes = Buffer.from(pages);
  const rows = new Map<string, string>();
  for (let at = 0; (at = bytes.indexOf('{"op":"', at)) >= 0;) {
    const end = skipValue(bytes, at);
    const op = bytes.toString("latin1", at + 7, at + 13);
    if (["insert", "update", "delete"].includes(op)) {
      const keyEnd = skipValue(bytes, bytes.indexOf(',"key":', at) + 7);
      const after = op === "update" ? skipValue(bytes, keyEnd + ',"before":'.length) : keyEnd;
      const key = bytes.toString("utf8", at + 13, keyEnd);
      if (op === "delete") rows.delete(key);
      else rows.set(key, bytes.toString("utf8", after, end));
    }
    at = end;
  }
  return rows;
}

async function expectSnapshotToEqualStream(fill: (database: string) => unknown) {
  const database = await mysql.newDatabase();
  const { checkpoint } = await gateway.caughtUp(mysql);
  await fill(database);
  const snapshot = await follow(gateway, { tables: `${database}.*` });
  const stream = await follow(gateway, { tables: `${database}.*`, from: checkpoint });
  expect(snapshot.last).toMatchObject({ type: "snapshot" });
  expect(rowTexts(snapshot.text)).toEqual(rowTexts(stream.text));
  return { database, changes: snapshot.changes };
}

const VALUE_CASES =
  /^(binary|bit|charset|datetime|enum|event|float|functional|generated|geometry|integer|json|latin1|signedness|vector|zero)/;
const cases = new URL("../../cases/", import.meta.url);

test.each(readdirSync(cases).filter((name) => VALUE_CASES.test(name) && (mysql.version >= 9 || name !== "vector.sql")))(
  "a snapshot of %s has the stream's very bytes",
  async (name) => {
    await expectSnapshotToEqualStream((database) => mysql.script(readFileSync(new URL(name, cases)), database));
  },
);

test("a snapshot of random tables has the stream's very bytes, and what SELECT gives", async () => {
  const seeds = Array.from({ length: Number(process.env.SEEDS ?? 40) }, (_, seed) => seed);
  const { database, changes } = await expectSnapshotToEqualStream(async () => {
    await mysql.sql(LAX_SESSION);
    for (const seed of seeds) {
      const { create, insert, change } = await randomTable(mysql, `t${seed}`, seed);
      await mysql.sql([create, insert, change].join(";"));
    }
  });
  for (const seed of seeds) {
    const rows = changes.filter(({ table }) => table === `t${seed}`).map(({ after }) => after);
    expectSameRows(rows, await selectAsWire(mysql, database, `t${seed}`));
  }
});

test("what SELECT prints ambiguously or rounded is as in the stream", async () => {
  await expectSnapshotToEqualStream(() =>
    mysql.sql(`${LAX_SESSION};
      CREATE TABLE \`odd. \`\`name?\` (id INT PRIMARY KEY, s SET('a', '', 'b"'), w SET('', 'é') CHARSET utf16,
        e ENUM('x', 'y') CHARSET binary, f FLOAT(7, 2), d DOUBLE(20, 3) ZEROFILL, tiny DOUBLE, \`a.b ?\` JSON,
        c VARCHAR(9) COLLATE latin2_czech_cs);
      INSERT INTO \`odd. \`\`name?\` VALUES (0, 0, 0, 0, 0.1, 0.1, 1e-7, '{"a b": "c \\\\" d", "e": [1.0, 1e30]}', X'e17f'),
        (1, 2, 1, 1, 1234.56, 1e15, -1e-6, JSON_ARRAY(CAST(REPEAT('x', 200) AS BINARY)), ''),
        (2, 6, 3, 2, -0.01, 5, 1e15, JSON_ARRAY(CONVERT(_ucs2 X'D800' USING utf8mb4)), NULL),
        (3, 7, 2, 2, 0, 0, 123456789012345678, '"\\\\u0001\\\\u007f"', NULL)`),
  );
});
