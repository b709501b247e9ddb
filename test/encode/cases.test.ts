import { readFileSync } from "node:fs";
import { afterAll, expect, test } from "vitest";
import { startMysql } from "../support/mysql.ts";
import { changesOf, expectReplayToMatch } from "./binlog-file.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());

test.each([
  "binary-padding",
  "bit-widths",
  "charset-east-asian",
  "charset-unicode-forms",
  "datetime-fractions-and-zones",
  "enum-index-zero-and-labels",
  "event-over-16mb",
  "float-shortest-form",
  "functional-index-hidden-columns",
  "generated-and-invisible-columns",
  "geometry-srid",
  "integer-limits",
  "json-numbers-keys-and-empty",
  "json-opaque-values",
  "latin1-is-cp1252",
  "signedness-bitmap",
  "zero-dates-and-year-zero",
  ...(mysql.version >= 9 ? ["vector"] : []),
])("the rows of %s replay to what SELECT gives", async (name) => {
  const script = readFileSync(new URL(`../cases/${name}.sql`, import.meta.url));
  const database = await mysql.newDatabase();
  const changes = await changesOf(mysql, () => mysql.script(script, database));
  expect(changes.map(({ op }) => op)).toContain("delete");
  await expectReplayToMatch(mysql, changes);
});
