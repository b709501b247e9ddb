import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { IS_AWKWARD, startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";
import { follow } from "./follower.ts";
import type { Follower } from "./follower.ts";
import { outline } from "./recording.ts";
import { expectCopyOf } from "./replica.ts";

const CASES = join(import.meta.dirname, "../cases");
const casesIn = (directory: string) => readdirSync(join(CASES, directory)).filter((name) => name.endsWith(".sql"));

let mysql: Mysql;
let feed: Follower;
beforeAll(async () => {
  mysql = await startMysql();
  feed = await follow(mysql);
});
afterAll(async () => {
  await feed.destroy();
  await mysql.destroy();
});

// A replica logs these writes again in its own settings, as whole rows, so there they must be delivered.
const HALTING = IS_AWKWARD ? [] : casesIn("halts");
const DELIVERED = [...casesIn("."), ...(IS_AWKWARD ? casesIn("halts").map((name) => join("halts", name)) : [])];

test.each(DELIVERED)("replaying %s gives what SELECT gives", async (name) => {
  const script = readFileSync(join(CASES, name), "utf8");
  const schema = await mysql.newDatabase();
  if (mysql.version < Number(/^-- min-version: (.+)/m.exec(script)?.[1] ?? 0)) {
    expect(() => mysql.script(script, schema)).toThrow(/ERROR/);
    await feed.changes();
    return;
  }
  mysql.script(script, schema);
  const changes = await feed.changes();
  await expectCopyOf(mysql, schema, changes);
  expect(changes.filter(({ op }) => op === "cascade")).toEqual([]);
});

test.each(HALTING)("%s halts, after all that came before", async (name) => {
  const script = readFileSync(join(CASES, "halts", name), "utf8");
  const schema = await mysql.newDatabase();
  const halting = await follow(mysql);
  try {
    mysql.script(script, schema);
    const messages = await halting.messages();
    expect(messages.at(-1)).toMatchObject({ type: "halted", reason: /^-- halts: (.+)/m.exec(script)[1] });
    const changes = messages.flatMap((message) => message.changes ?? []);
    expect(outline(changes, schema)).toEqual(["create items", "insert items 1", "insert items 2"]);
  } finally {
    await halting.destroy();
  }
});
