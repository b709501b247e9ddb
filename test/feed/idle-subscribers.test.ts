import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Filter } from "../../src/feed/filters/filter.ts";
import { TableRows } from "../../src/feed/filters/table-rows.ts";
import { IdleSubscribers } from "../../src/feed/idle-subscribers.ts";
import { openSyntheticLog } from "../support/synthetic-log.ts";

const list = (length: number, item) => Array.from({ length }, (_, i) => item(i));

/** Puts a subscriber to sleep for each filter. A commit has rows of `s.t` with ids from 0, and the note `n`. */
async function sleepers(filters: [request: object, scope?: any][]) {
  const directory = mkdtempSync(join(tmpdir(), "tailrace-log-"));
  const synthetic = await openSyntheticLog(directory, 1 << 20);
  onTestFinished(() => synthetic.writer.close().then(() => rmSync(directory, { recursive: true })));
  const idle = new IdleSubscribers(synthetic.writer.log);
  const woken: number[] = [];
  filters.forEach(([request, scope], i) =>
    idle.sleep({ filter: new Filter(request, scope), wakeAt: () => woken.push(i) }),
  );
  return async function wokenBy(rows: number) {
    synthetic.commit(rows, 1);
    await synthetic.flush();
    return woken.splice(0).toSorted((a, b) => a - b);
  };
}

test.each([
  ["beside a range", (id) => [{ where: { note: { $gt: "a" }, id } }]],
  ["in the token", (id) => [{ where: { note: { $gt: "a" } } }, { tables: ["s.*"], where: { id } }]],
  [
    "in the request, under a token that all share",
    (id) => [{ where: { id } }, { tables: ["s.*"], where: { note: "n" } }],
  ],
  ["after one that all share", (id) => [{ where: { note: "n", $and: [{ id: String(id) }] } }]],
  ["in each branch of an $or", (id) => [{ where: { $or: [{ id }, { note: `n${id}`, id: { $gt: 0 } }] } }]],
])("a commit wakes only the tenants whose equality it meets, with that %s", async (_where, filterOf) => {
  const wokenBy = await sleepers(list(1000, filterOf));
  expect(await wokenBy(3)).toEqual([0, 1, 2]);
});

test("unknown columns and long lists of other tables cost a commit nothing", async () => {
  const forEachValue = vi.spyOn(TableRows.prototype, "forEachValue");
  const wokenBy = await sleepers([
    [{ tables: ["s.t"] }],
    ...list(100, (i) => [{ where: Object.fromEntries(list(16, (j) => [`c${i}_${j}`, 1])) }]),
    ...list(100, (i) => [{ tables: list(256, (j) => `s.t${i}_${j}`) }]),
  ]);
  expect(await wokenBy(3)).toEqual([0]);
  expect(forEachValue).not.toHaveBeenCalled();
});
