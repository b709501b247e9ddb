// Random writes, DDL, cascades, faults and changes of filter. Whenever the source is quiet, every copy must equal SELECT.
// The seed fixes the steps, and not how they interleave with the gateway's work.
import { rmSync } from "node:fs";
import { startFaultLink } from "../../support/fault-link.ts";
import { startGateway, until } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { Random } from "../../support/random.ts";
import { TRANSPORTS } from "../../support/subscriber.ts";
import { Copy, WAYS, assertEqualsSelect, keep } from "./copy.ts";

const FREE_TABLES = ["a", "b", "c"];
const STEPS_IN_ROUND = 30;
const MOST_ID = 1500;

/** Each request, and what it means in terms of SELECT. */
const FILTERS = [
  { request: {}, selection: {} },
  { request: { where: { tenant: 1 } }, selection: { rows: ({ tenant }) => tenant === 1 } },
  { request: { where: { tenant: { $ne: 1 } } }, selection: { rows: ({ tenant }) => tenant !== 1 } },
  { request: { columns: "n" }, selection: { columns: ["id", "n"] } },
  { request: { tables: "sim.*,!sim.b" }, selection: { tables: (table) => table !== "b" } },
  { request: { tables: "sim.c*" }, selection: { tables: (table) => table.startsWith("c") } },
];

const COLUMNS = "id INT PRIMARY KEY, tenant INT NOT NULL, n INT";

function writes(random: Random): string[] {
  const [table, id, n] = [random.pick([...FREE_TABLES, "parent", "child"]), random.int(1, MOST_ID), random.int(0, 99)];
  const many = `SELECT id, id % 3, id % 50 + 1 FROM source.ids WHERE id BETWEEN`;
  return [
    `INSERT IGNORE INTO ${table} (id, tenant, n) ${many} ${random.int(-MOST_ID, id)} AND ${id}`,
    `REPLACE INTO ${table} (id, tenant, n) VALUES (${id}, ${n % 3}, ${n % 50})`,
    `UPDATE ${table} SET tenant = (tenant + 1) % 3 WHERE id % 50 = ${n % 50}`,
    `UPDATE IGNORE ${table} SET id = ${id} WHERE id = ${n}`,
    `DELETE FROM ${table} WHERE id % 100 = ${n}`,
    `BEGIN; DELETE FROM parent WHERE id = ${n % 50}; UPDATE child SET tenant = ${n % 3} WHERE id < 20; COMMIT`,
  ];
}

function definitions(random: Random): string[] {
  const [table, other] = [random.pick(FREE_TABLES), random.pick(FREE_TABLES)];
  return [
    `CREATE TABLE ${table} (${COLUMNS})`,
    `DROP TABLE ${table}; CREATE TABLE ${other} (${COLUMNS})`,
    `TRUNCATE ${table}`,
    `ALTER TABLE ${table} ADD extra INT DEFAULT ${random.int(0, 9)}`,
    `ALTER TABLE ${table} DROP extra`,
    `ALTER TABLE ${table} MODIFY n ${random.pick(["BIGINT", "INT", "DECIMAL(9,2)"])}`,
    `ALTER TABLE ${table} ${random.pick(["ADD INDEX by_tenant (tenant)", "DROP INDEX by_tenant"])}`,
    `ALTER TABLE ${table} ${random.pick(["DROP PRIMARY KEY", "ADD PRIMARY KEY (id)"])}`,
    `RENAME TABLE ${table} TO ${other}`,
    `RENAME TABLE ${table} TO passing, ${other} TO ${table}, passing TO ${other}`,
  ];
}

/** Gives how often each kind of step was taken. */
export async function simulate(seed: number, goesOn: (round: number) => boolean) {
  const random = new Random(seed);
  const mysql = await startMysql();
  await mysql.sql(`CREATE DATABASE source; CREATE TABLE source.ids (id INT PRIMARY KEY);
    INSERT INTO source.ids VALUES ${random.list(MOST_ID, (i) => `(${i + 1})`).join()}; CREATE DATABASE sim; USE sim;
    ${[...FREE_TABLES, "parent"].map((table) => `CREATE TABLE ${table} (${COLUMNS});`).join("")}
    CREATE TABLE child (${COLUMNS}, FOREIGN KEY (n) REFERENCES parent (id) ON DELETE CASCADE ON UPDATE SET NULL);
    INSERT INTO parent SELECT id, id % 3, 0 FROM source.ids WHERE id <= 50`);
  const link = await startFaultLink(mysql);
  const gateway = await startGateway(link, {
    capture: "sim.*",
    "reconnect-backoff-ms": 10,
    "max-reconnect-cycles": 50,
  });
  const followers = TRANSPORTS.flatMap((transport) =>
    WAYS.map((way) => {
      const filter = random.pick(FILTERS);
      return { filter, keeper: keep(new Copy(way), transport, gateway, filter.request) };
    }),
  );
  let uncaptured: string | undefined;

  // Many statements make no sense just then, such as one on a table that has gone. MySQL's refusal is part of the run.
  const attempt = (sql: string) => mysql.sql(sql).catch(() => mysql.sql("ROLLBACK"));
  const restart = async (flags = {}) => {
    await gateway.stop("SIGKILL");
    await attempt(random.pick(writes(random)));
    await gateway.start(flags);
  };
  const common = {
    write: () => attempt(random.pick(writes(random))),
    define: () => attempt(random.pick(definitions(random))),
    crashCopy() {
      const { keeper } = random.pick(followers);
      keeper.take(random.int(0, 4));
      keeper.reconnect();
    },
  };
  const rare = {
    changeFilter() {
      const follower = random.pick(followers);
      follower.keeper.reconnect((follower.filter = random.pick(FILTERS)).request);
    },
    cutLink: () => link.cut(),
    killGateway: () => restart({ "cascade-store-size": random.pick(["0", "64MB"]) }),
    changeCapture: () => restart({ exclude: (uncaptured = uncaptured ? undefined : "a") && "sim.a" }),
    async acceptGap() {
      await mysql.sql("SET binlog_format = STATEMENT; UPDATE parent SET n = n + 1; SET binlog_format = ROW");
      await gateway.halted();
      await gateway.resume({ acceptGap: true, toNow: random.oneIn(2) });
      await until(async () => (await gateway.get("/v1/status")).state === "streaming");
    },
    async loseLog() {
      await gateway.stop("SIGKILL");
      rmSync(gateway.dataDir, { recursive: true });
      await attempt(random.pick(definitions(random)));
      await gateway.start();
      await gateway.streaming();
    },
  };

  const taken: Record<string, number> = {};
  const take = async (name: string) => {
    taken[name] = (taken[name] ?? 0) + 1;
    await { ...common, ...rare }[name]();
  };
  try {
    for (let round = 0; goesOn(round); round++) {
      const faults = [random.pick(Object.keys(rare)), "changeFilter"];
      const moments = faults.map(() => random.int(0, STEPS_IN_ROUND - 1));
      for (let step = 0; step < STEPS_IN_ROUND; step++) {
        await take(random.pick(["write", "write", "write", "define", "crashCopy"]));
        for (const [i, fault] of faults.entries()) if (moments[i] === step) await take(fault);
        random.pick(followers).keeper.take();
      }
      await Promise.all(followers.map(({ keeper }) => keeper.pass()));
      for (const { keeper, filter } of followers) {
        const tables = (table) => table !== uncaptured && (filter.selection.tables?.(table) ?? true);
        await assertEqualsSelect(keeper.copy, mysql, "sim", { ...filter.selection, tables }).catch((error) => {
          const what = `${JSON.stringify(filter.request)} after ${faults.join()}: ${keeper.copy.events.slice(-30).join()}`;
          throw new Error(`Seed ${seed}, round ${round}, ${what}`, { cause: error });
        });
        taken.compare = (taken.compare ?? 0) + 1;
      }
    }
    return taken;
  } finally {
    for (const { keeper } of followers) keeper.close();
    await Promise.all([gateway.destroy(), link.close(), mysql.destroy()]);
  }
}
