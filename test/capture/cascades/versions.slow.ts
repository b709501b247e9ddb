import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { changesOf, startGateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { Random } from "../../support/random.ts";
import { netOf } from "./copy.ts";
import { randomInsert, randomSchema, randomStatements, run } from "./random-script.ts";
import { UNLOGGED_CASCADES, settled } from "./rig.ts";

async function startSide(flags: string[]) {
  const mysql = await startMysql(flags);
  return { mysql, gateway: await startGateway(mysql) };
}

let sides: Awaited<ReturnType<typeof startSide>>[];
beforeAll(async () => {
  sides = [await startSide(UNLOGGED_CASCADES)];
  vi.stubEnv("MYSQLD", "");
  vi.stubEnv("MYSQL_VERSION", "9.6.0");
  sides.push(await startSide([]));
  vi.unstubAllEnvs();
});
afterAll(() => Promise.all(sides.flatMap(({ mysql, gateway }) => [gateway.destroy(), mysql.destroy()])));

test.each([1, 2, 3])("each transaction has the net changes that MySQL 9.6 logs for it, with seed %i", async (seed) => {
  const random = new Random(seed);
  const tables = randomSchema(random, true);
  const onBoth = <T>(work: (side: (typeof sides)[0]) => Promise<T>) => Promise.all(sides.map(work));
  const starts = await onBoth(async ({ mysql, gateway }) => {
    await mysql.newDatabase(`seed${seed}`);
    await run(
      mysql.sql,
      tables.map(({ sql }) => sql),
    );
    return (await gateway.caughtUp(mysql)).checkpoint;
  });

  const script = [
    ...tables.flatMap((table) => random.list(4, () => [randomInsert(random, table)])),
    ...random.list(80, () => randomStatements(random, tables)),
  ];
  // The two servers do not run every statement alike. A transaction is kept only if it leaves their tables the same.
  let kept = 0;
  for (const statements of script) {
    const [ours, theirs] = await onBoth(async ({ mysql }) => {
      await run(mysql.sql, ["BEGIN", ...statements]);
      const selected = await mysql.sql(tables.map(({ name }) => `SELECT * FROM ${name}`).join(";"));
      return selected
        .map((rows: object[]) =>
          rows
            .map((row) => JSON.stringify(row))
            .toSorted()
            .join(),
        )
        .join(";");
    });
    kept += Number(ours === theirs);
    await onBoth(({ mysql }) => mysql.sql(ours === theirs ? "COMMIT" : "ROLLBACK"));
  }
  expect(kept).toBeGreaterThan(script.length / 2);

  const [ours, theirs] = await onBoth(async (side) => {
    await side.gateway.caughtUp(side.mysql);
    const { messages } = await side.gateway.drain({ from: starts[sides.indexOf(side)] });
    expect(changesOf(messages).filter(({ op }) => op === "cascade")).toEqual([]);
    return messages.map(({ changes }) => netOf(changes)).filter((net) => Object.keys(net).length > 0);
  });
  expect(ours).toEqual(theirs);
});

test("a server that logs the rows itself needs no store", async () => {
  const { mysql, gateway } = sides[1];
  await settled(gateway, mysql);
  expect((await gateway.get("/v1/status")).cascades).toEqual({ ready: true, tables: [], storeBytes: 0 });
});
