import { expect, test } from "vitest";
import { Capture } from "../../src/model/capture.ts";
import { ExcludedColumns } from "../../src/model/excluded-columns.ts";
import { ColumnRemover } from "../../src/model/layout/column-remover.ts";
import { randomText } from "../support/random-values.ts";
import { Random } from "../support/random.ts";

const covers = (pattern: string, table: string, column = "pw") =>
  new ExcludedColumns([pattern]).testFor({ schema: "shop", table }, null)(column);

test.each(["_users_new", "_users_old", "_users_gho", "_users_del", "__users_new", "_users_20270104120000_del"])(
  "%s is a twin of users",
  (table) => expect(covers("shop.users.pw", table)).toBe(true),
);

test.each(["users_new", "_users", "_users_ghc", "_users2_new", "Users"])("%s is not users", (table) => {
  expect(covers("shop.users.pw", table)).toBe(false);
});

test("a twin whose name was cut to 64 characters is still a twin", () => {
  for (let length = 58; length <= 64; length++) {
    const name = "t".repeat(length - 1) + "z";
    for (const twin of [`_${name}_new`.slice(0, 64), `_${name.slice(0, 59)}_gho`]) {
      expect(covers(`shop.${name}.pw`, twin), twin).toBe(true);
    }
  }
});

test("a column matches in any case, and an odd name is quoted", () => {
  expect(covers("shop.users.PÄSS*", "users", "pässWord")).toBe(true);
  expect(covers(" shop . `my.users` . `a*b` ", "my.users", "A*B")).toBe(true);
  expect(covers("shop.users.`a*b`", "users", "axb")).toBe(false);
});

test("checkpoints stand for the excluded columns, however those are spelt", () => {
  const digest = (...excludeColumns: string[]) => new Capture({ excludeColumns }).digest;
  expect(digest("a.b.C", "a.b.d")).toBe(digest("a.b.d", "a.`b`.c"));
  expect(digest("a.b.c")).not.toBe(digest());
});

test("stored messages lose the excluded columns and nothing else, whatever their values look like", () => {
  const random = new Random(1);
  const names = ["id", "pw", "pw2", 'p"w', "after", "key"];
  const remover = new ColumnRemover(new ExcludedColumns(["shop.users.p*", "shop.users.key"]));
  const value = () => random.pick([null, 1, randomText(random, 20), '},"pw":{', { pw: [{ after: { pw: 1 } }] }]);
  const imageOf = (columns: string[]) => Object.fromEntries(columns.map((name) => [name, value()]));

  for (let round = 0; round < 500; round++) {
    const pairs = random.list(random.int(0, 3), () => {
      const columns = names.filter(() => random.oneIn(2));
      const key = random.oneIn(3) ? null : imageOf(columns.slice(0, 1).concat("n"));
      const table = random.pick(["users", "orders"]);
      const isKept = ([name]) => table === "orders" || ["id", "after"].includes(name) || (key !== null && name in key);
      const images = random
        .pick([["before"], ["after"], ["before", "after"]])
        .map((name) => [name, imageOf(columns)] as const);
      const kept = images.map(([name, image]) => [name, Object.fromEntries(Object.entries(image).filter(isKept))]);
      const change = { op: "update", schema: "shop", table, key };
      return [images, kept].map((members) => ({ ...change, ...Object.fromEntries(members) }));
    });
    const [stored, expected] = [0, 1].map((side) => {
      const changes = [{ op: "drop", schema: "shop", table: null }, ...pairs.map((pair) => pair[side])];
      const messages = [{ type: "transaction", changes }, { type: "halted" }, { type: "snapshot", changes: [] }];
      const lines = messages.map((message) => `${JSON.stringify(message)}\n`).join("");
      return round % 2 === 0 ? lines : JSON.stringify({ messages, upToDate: true });
    });
    expect(remover.fromStored(Buffer.from(stored)).toString()).toBe(expected);
  }
});
