import { beforeEach, expect, test } from "vitest";
import { Capture } from "../../../src/model/capture.ts";
import { sharedShop } from "../../support/rig.ts";
import { assemble, outline } from "../recording.ts";

const mysql = sharedShop();
let home: string;
beforeEach(async () => {
  home = await mysql.newDatabase();
  await mysql.sql(`CREATE TABLE a (id INT PRIMARY KEY) ENGINE = MyISAM; CREATE TABLE \`b,\` LIKE a; CREATE TABLE alone LIKE a;
    CREATE TABLE m (id INT PRIMARY KEY) ENGINE = MERGE UNION = (a, \`b,\`) INSERT_METHOD = LAST`);
});

test.each([
  ["INSERT INTO m VALUES (1)", ["insert m 1", "cascade a", "cascade b,"]],
  ["INSERT INTO m VALUES (1); DROP TABLE m", ["insert m 1", "cascade a", "cascade b,", "drop m"]],
  ["INSERT INTO `b,` VALUES (1)", ["insert b, 1", "cascade m"]],
  ["TRUNCATE m", ["truncate m", "cascade a", "cascade b,"]],
  ["TRUNCATE a", ["truncate a", "cascade m"]],
  ["INSERT INTO alone VALUES (1); TRUNCATE alone", ["insert alone 1", "truncate alone"]],
])("%s names every other table that shows the same rows", async (write, expected) => {
  expect(outline(await assemble(mysql, write), home)).toEqual(expected);
});

test.each(["ROW", "STATEMENT"])(
  "in %s format, a MERGE table need not be captured for its member's sake",
  async (format) => {
    const write = `SET binlog_format = ${format}; INSERT INTO m VALUES (1); SET binlog_format = ROW`;
    const capture = new Capture({ include: [`${home}.a`] });
    expect(outline(await assemble(mysql, write, { capture }), home)).toEqual(["cascade a"]);
  },
);
