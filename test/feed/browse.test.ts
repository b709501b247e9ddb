import { expect, test } from "vitest";
import { useShop } from "../consumers/shop.ts";
import { changesOf, toQuery } from "../support/gateway.ts";

const shop = useShop();

const idOf = (line) =>
  line.type === "gap" ? "gap" : Number(line.change.fields?.find(({ isKey }) => isKey).after.text ?? 0);

/** The whole log as the console gets it, read backwards and then forwards. Both lists have the oldest first. */
async function browse(filter = {}) {
  const read = (place = {}) => shop.gateway.get(`/console/changes?${toQuery({ ...filter, ...place })}`);
  const back = [await read()];
  while (!back.at(-1).isLast) back.push(await read({ before: back.at(-1).from }));
  const forth = [await read({ after: back.at(-1).from })];
  while (!forth.at(-1).isLast) forth.push(await read({ after: forth.at(-1).to }));
  return [back, forth.toReversed()].map((passages) => passages.flatMap(({ lines }) => lines).toReversed());
}

test("browsing gives what the feed gives, both ways, across parts, a gap and a restart", async () => {
  const from = await shop.now();
  const insert = (first: number, count: number) =>
    shop.mysql.sql("INSERT orders VALUES ?", [
      Array.from({ length: count }, (_, i) => [first + i, i % 7, "x".repeat(1500)]),
    ]);
  await insert(1000, 2000);
  for (let first = 3000; first < 3500; first += 20) await insert(first, 20);
  await shop.halt();
  await shop.acceptGap();
  await insert(4000, 300);
  await shop.now();
  await shop.crash();

  for (const filter of [{}, { where: { tenant: 3 } }]) {
    const { messages: early } = await shop.gateway.drain({ ...filter, from });
    const { messages: late } = await shop.gateway.drain({ ...filter, from: early.at(-1).resumeFrom });
    expect(early.some(({ more }) => more)).toBe(true);
    const [before, after] = [early, late].map((messages) => changesOf(messages).map(({ key }) => key.id));
    const [backwards, forwards] = await browse(filter);
    expect(backwards.map(idOf)).toEqual([...before, "gap", ...after]);
    expect(forwards).toEqual(backwards);
    const large = backwards.filter((line) => idOf(line) < 3000);
    expect(large.map(({ number }) => number)).toEqual(large.map((line) => idOf(line) - 999));
  }
});

test("a filter on a column that was added passes over the rows from before it", async () => {
  await shop.mysql.sql(
    "INSERT other VALUE (1, 1, ''); ALTER TABLE other ADD late INT; INSERT other VALUE (2, 1, '', 5)",
  );
  await shop.now();
  const [lines] = await browse({ tables: "shop.other", where: { late: 5 } });
  expect(lines.filter(({ change }) => change?.op === "insert").map(idOf)).toEqual([2]);
  const { warnings } = await shop.gateway.get(
    `/console/changes?${toQuery({ tables: "shop.other", where: { lat: 5 } })}`,
  );
  expect(warnings).toEqual([expect.stringContaining("Did you mean late?")]);
});
