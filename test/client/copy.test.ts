import { expect, onTestFinished, test } from "vitest";
import { keepCopy, subscribe } from "../../src/client/index.ts";
import { useShop } from "../consumers/shop.ts";

const shop = useShop();

function copyOf(options = {}): any {
  const states: string[] = [];
  const copy = keepCopy({ url: shop.gateway.url, onStatus: ({ state }) => states.push(state), ...options });
  onTestFinished(copy.close);
  return Object.assign(copy, { states });
}

async function expectSelect(copy, table: string, where = "TRUE") {
  await copy.barrier();
  const rows = copy.rows(`shop.${table}`).toSorted((a, b) => a.id - b.id);
  expect(rows).toEqual(await shop.mysql.sql(`SELECT * FROM ${table} WHERE ${where} ORDER BY id`));
}

test("a copy in memory equals SELECT after each barrier, through migrations and a crash of the gateway", async () => {
  await shop.mysql.sql("CREATE TABLE teas (id INT PRIMARY KEY, tenant INT); INSERT teas VALUES (1, 1), (2, 2), (3, 1)");
  await shop.now();
  const copy = copyOf({ tables: "shop.tea*", where: { tenant: 1 } });
  await copy.ready();
  expect([copy.states, copy.get("shop.teas", { id: 3 })]).toEqual([["live"], { id: 3, tenant: 1 }]);
  for (const sql of [
    "UPDATE teas SET tenant = 3 - tenant WHERE id < 3",
    "ALTER TABLE teas ADD name VARCHAR(9) DEFAULT 'sencha'",
    "CREATE TABLE teas_new LIKE teas; INSERT teas_new VALUES (9, 1, 'new'); RENAME TABLE teas TO old, teas_new TO teas",
    "TRUNCATE teas; INSERT teas VALUES (4, 1, 'assam')",
  ]) {
    await shop.mysql.sql(sql);
    await expectSelect(copy, "teas", "tenant = 1");
  }
  await shop.crash();
  await shop.mysql.sql("DROP TABLE teas");
  await copy.barrier();
  expect(copy.rows("shop.teas")).toEqual([]);
  expect(copy.states).toContain("reconnecting");
  await copy.close();
  await expect(copy.barrier()).rejects.toThrow("closed");
});

test("a barrier is passed with no further message where the filter left the write out", async () => {
  const stop = new AbortController();
  onTestFinished(() => stop.abort());
  const feed = subscribe({ url: shop.gateway.url, tables: "shop.other", signal: stop.signal });
  const seen: any[] = [];
  void (async () => {
    for await (const message of feed) seen.push(message);
  })();
  await expect.poll(() => seen.at(-1)?.upToDate).toBe(true);
  const before = seen.length;
  await shop.mysql.sql("INSERT orders VALUES (-1, 1, '')");
  await feed.barrier();
  expect(seen.length).toBe(before);
  await shop.mysql.sql("INSERT other VALUES (-1, 1, '')");
  await feed.barrier();
  expect(seen.findLast(({ changes }) => changes).changes).toMatchObject([{ key: { id: -1 } }]);
});

test("a store goes on from its checkpoint, also after a failed commit, and loses the tables that leave its filter", async () => {
  const held = { checkpoint: undefined, writes: [] as string[], fails: false };
  const store = {
    checkpoint: async () => held.checkpoint,
    async commit(writes, checkpoint) {
      if (held.fails) throw new Error("The disk is full.");
      held.writes.push(...writes.map(({ op, table, row }) => `${op} ${row?.id ?? table}`));
      held.checkpoint = checkpoint;
    },
  };
  const first = copyOf({ tables: "shop.other,shop.orders", where: { tenant: 5 }, store });
  await first.ready();
  [held.writes, held.fails] = [[], true];
  const [id] = await shop.write(1, { tenant: 5 });
  await expect(first.barrier()).rejects.toThrow("disk is full");
  await expect(first.done).rejects.toThrow("disk is full");
  expect(first.status.state).toBe("failed");

  held.fails = false;
  const second = copyOf({ tables: "shop.other,shop.orders", where: { tenant: 5 }, store });
  await second.ready();
  await second.close();
  expect(held.writes.splice(0)).toEqual([`set ${id}`]);
  await copyOf({ tables: "shop.other", where: { tenant: 5 }, store }).ready();
  expect(held.writes).toContain("drop shop.orders");
  expect(held.writes).not.toContain("drop shop.other");
});

test("a copy that is refused fails, and says why", async () => {
  await expect(copyOf({ tables: "mysql.user" }).ready()).rejects.toMatchObject({ code: "invalid_request" });
});

test("a copy waits out a halt, and has what the accepted gap skipped", async () => {
  await shop.write(2);
  const copy = copyOf({ tables: "shop.orders" });
  await copy.ready();
  await shop.mysql.sql("SET binlog_format = STATEMENT; UPDATE orders SET note = 'skipped'; SET binlog_format = ROW");
  await expect.poll(() => copy.status).toMatchObject({ state: "halted", error: { reason: "statement_logged" } });
  expect(copy.rows("shop.orders").length).toBeGreaterThan(0);
  await Promise.all([expectSelect(copy, "orders"), shop.acceptGap()]);
  await expect.poll(() => copy.status.state).toBe("live");
});
