import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { Filter } from "../../../src/feed/filters/filter.ts";
import { Selector } from "../../../src/feed/filters/selector.ts";
import { Stretch } from "../../../src/feed/filters/stretch.ts";
import { openSyntheticLog } from "../../support/synthetic-log.ts";

const TABLE = { schema: "s", table: "t" };
const ALTER = { op: "alter", ...TABLE };
const insertOf = (row: object) => ({ op: "insert", ...TABLE, key: { id: 1 }, after: { id: 1, ...row } });

/** Like a log of format 1, it has no table records until it is upgraded. */
async function oldLog() {
  const directory = mkdtempSync(join(tmpdir(), "tailrace-log-"));
  const { writer, transactions, begin, flush } = await openSyntheticLog(directory, 2 ** 20);
  onTestFinished(() => writer.close().then(() => rmSync(directory, { recursive: true })));
  const { log } = writer;
  return {
    upgrade() {
      const shape = { key: ["id"], columns: [{ name: "id", type: "int", nullable: false }] };
      transactions.recordTables([{ ...TABLE, shape, former: [] }]);
      return flush();
    },
    /** Commits a change, and gives a way to read it under a wildcard with a `where`, which gives any refusal. */
    async commit(change: object) {
      const address = log.end;
      begin(0);
      transactions.beginChange();
      transactions.out.text(JSON.stringify(change));
      transactions.commit();
      await flush();
      return async () => {
        const stretch = new Stretch(address);
        stretch.add(await log.read(address), log.tables);
        const selector = new Selector(new Filter({ tables: ["s.*"], where: { tenant: 1 } }));
        return selector.select(stretch, 0, { bytes: Infinity, deadline: Infinity }).refusal?.message;
      };
    },
  };
}

test("a column that older rows had is lost to later ones, before an upgrade and after it, but not to earlier ones", async () => {
  const log = await oldLog();
  const beforeItWasAdded = await log.commit(insertOf({}));
  await log.commit(ALTER);
  const whileItWasThere = await log.commit(insertOf({ tenant: 1 }));
  await log.commit(ALTER);
  const afterItWasDropped = await log.commit(insertOf({}));
  await log.upgrade();
  const afterTheUpgrade = await log.commit(insertOf({}));

  await afterTheUpgrade();
  expect(await whileItWasThere()).toBeUndefined();
  expect(await afterItWasDropped()).toContain("no longer has the column tenant");
  expect(await afterTheUpgrade()).toContain("no longer has the column tenant");
  expect(await beforeItWasAdded()).toBeUndefined();
});
