import { escape } from "mysql2";
import { expect, test } from "vitest";
import { decodeCheckpoint, isBefore } from "../../../src/model/checkpoint.ts";
import { SECRET, follow, mint, useStage } from "../../server/access/stage.ts";
import { changesOf } from "../../support/gateway.ts";
import { Random } from "../../support/random.ts";
import { TRANSPORTS } from "../../support/subscriber.ts";
import { TABLES, filtered, project, randomFilter, randomWrites } from "./model.ts";

const SEED = Number(process.env.SEED ?? 1);
const stage = useStage({ token: "reader", "jwt-secret": SECRET, "retention-size": "64MB" });
const random = new Random(SEED);

/** States the filter in the request, or in a token, or partly in each. */
async function subscriberFor(filter, from) {
  const { tables, ops, columns, where } = filter;
  const [claims, request] = random.pick<any>([
    [undefined, { tables, columns, where }],
    [{ tables: tables ?? ["shop.*"], columns, where: Object.keys(where).length > 0 ? where : undefined }, {}],
    [{ where: where.tenant && { tenant: [...where.tenant, 99] } }, { tables, columns, where }],
  ]);
  const token = claims ? await mint(claims) : "reader";
  const pageSize = random.pick([{}, { limit: 7 }, { maxBytes: 200_000 }]);
  const transport = random.pick(TRANSPORTS);
  const parameters = { ...request, ops, from, token, ...(transport === "poll" && pageSize) };
  return follow(transport, stage.gateway, parameters);
}

async function expectExactly(subscriber, messages, filter) {
  const expected = filtered(messages, filter);
  const last = expected.at(-1)?.checkpoint;
  await subscriber.receives(({ checkpoint, code }) => code || checkpoint === (last ?? checkpoint));
  subscriber.close();
  expect(
    subscriber.messages.filter(({ type }) => type !== "checkpoint"),
    JSON.stringify(filter),
  ).toEqual(expected);
  const positions = subscriber.messages.map(({ checkpoint }) => decodeCheckpoint(checkpoint));
  expect(positions.filter((position, i) => i > 0 && isBefore(position, positions[i - 1]))).toEqual([]);
}

async function expectReplayToEqualSelect(messages, filter) {
  const copy = new Map();
  for (const { op, table, key, before, after } of changesOf(messages)) {
    const id = JSON.stringify([table, key.id]);
    expect(copy.get(id)).toEqual(before);
    if (op === "delete") copy.delete(id);
    else copy.set(id, after);
  }
  const conditions = Object.entries<any[]>(filter.where).map(
    ([name, values]) => `(${values.map((value) => `${name} <=> ${escape(value)}`).join(" OR ")})`,
  );
  const selected = new Map();
  for (const table of filter.names.filter((name) => name !== "notes" || conditions.length === 0)) {
    for (const row of await stage.mysql.sql(`SELECT * FROM ${table} WHERE ${["TRUE", ...conditions].join(" AND ")}`)) {
      if (table === "order_lines" && row.tenant !== null) row.tenant = String(row.tenant);
      selected.set(JSON.stringify([table, row.id]), project(row, table, filter));
    }
  }
  expect(copy).toEqual(selected);
}

test(`random filters give exactly their rows, live, replayed and resumed (SEED=${SEED})`, async () => {
  await stage.run(TABLES);
  const from = await stage.now();
  // Each filter comes twice, so that some subscribers share their batches.
  const filters = random.list(16, () => randomFilter(random)).flatMap((filter) => [filter, filter]);
  const live = await Promise.all(filters.map((filter) => subscriberFor(filter, from)));
  for (const subscriber of live) await subscriber.opened();
  for (let i = 1; i <= 200; i++) {
    await stage.mysql.sql(["BEGIN", ...randomWrites(random, escape, i % 80 === 0), "COMMIT"].join(";"));
  }
  await stage.now();
  const { messages } = await stage.gateway.drain({ from });
  const parts = [...messages.keys()].filter((i) => messages[i].more);
  expect(parts.length).toBeGreaterThanOrEqual(4);

  for (const [i, filter] of filters.entries()) {
    await expectExactly(live[i], messages, filter);
    if (!filter.ops) await expectReplayToEqualSelect(live[i].transactions, filter);
  }

  // From disk, where spans begin and end elsewhere.
  await stage.gateway.stop();
  await stage.gateway.start();
  await Promise.all(
    filters.map(async (filter, i) => {
      const after = [-1, parts[(i >> 2) % parts.length], random.int(0, messages.length - 1), random.pick(parts)][i % 4];
      const subscriber = await subscriberFor(filter, messages[after]?.checkpoint ?? from);
      await expectExactly(subscriber, messages.slice(after + 1), filter);
    }),
  );
});
