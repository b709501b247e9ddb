import { afterAll, test } from "vitest";
import { startMysql } from "../support/mysql.ts";
import { LAX_SESSION, randomTable } from "../support/random-table.ts";
import { changesOf, expectReplayToMatch } from "./binlog-file.ts";

const mysql = await startMysql();
afterAll(() => mysql.destroy());
await mysql.newDatabase();
await mysql.sql(LAX_SESSION);

const seeds = Array.from({ length: Number(process.env.SEEDS ?? 60) }, (_, seed) => seed);

test.each(seeds)("random table %i replays to what SELECT gives", async (seed) => {
  const { create, insert, change } = await randomTable(mysql, `t${seed}`, seed);
  await expectReplayToMatch(mysql, await changesOf(mysql, `${create}; ${insert}; ${change}`));
});
