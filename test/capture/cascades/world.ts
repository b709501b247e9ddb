import { expect } from "vitest";
import { changesOf } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";
import type { Mysql } from "../../support/mysql.ts";
import { Random } from "../../support/random.ts";
import { Copy } from "./copy.ts";
import { randomInsert, randomSchema, randomTransaction, run } from "./random-script.ts";

/**
 * Makes a random schema and writes to it at once, with no wait for the gateway. Gives a check that a consumer of everything, and
 * one of a single tenant, each equal SELECT, having got no notice.
 */
export async function writeRandomly(mysql: Mysql, gateway: Gateway, seed: number, transactions: number, from: string) {
  const random = new Random(seed);
  const schema = await mysql.newDatabase(`seed${seed}`);
  const tables = randomSchema(random);
  await run(mysql.sql, [
    ...tables.map(({ sql }) => sql),
    ...tables.flatMap((table) => random.list(4, () => randomInsert(random, table))),
  ]);
  for (let i = 0; i < transactions; i++) await run(mysql.sql, randomTransaction(random, tables));

  return async () => {
    await gateway.caughtUp(mysql);
    const names = tables.map(({ name }) => name);
    const read = async (where?: object) => {
      const { messages } = await gateway.drain({ from, tables: `${schema}.*`, where });
      expect(messages.filter(({ type }) => type !== "transaction")).toEqual([]);
      return new Copy().apply(changesOf(messages));
    };
    await (await read()).expectAsIn(mysql, schema, names);
    await (await read({ tenant: 1 })).expectAsIn(mysql, schema, names, ({ tenant }) => tenant === 1);
  };
}
