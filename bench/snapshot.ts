import { keepCopy } from "../dist/src/client/index.js";
import { toQuery } from "../test/support/gateway.ts";
import type { Gateway } from "../test/support/gateway.ts";
import { FINISH, repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { startPeer } from "./peers/run.ts";
import { drainSocket, readMessages } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const ROWS = 1_000_000;
const TENANTS = 1000;
const peer = "mysql2 row stream";

/** Tables are read in the order of their names, so this one ends every snapshot. */
const THE_END = `CREATE TABLE the_end (id INT PRIMARY KEY, tenant INT, word TEXT); INSERT INTO the_end VALUES (1, 0, '${FINISH}')`;

const snapshotPath = (table: string, where?: object) =>
  `/v1/ws?${toQuery({ from: "snapshot", tables: `bench.${table},bench.the_end`, where })}`;

const withStreamingGateway = <T>(bench: Bench, use: (gateway: Gateway) => Promise<T>) =>
  bench.withGateway({}, (gateway) => gateway.streaming().then(() => use(gateway)));

const timeSnapshot = (bench: Bench, table: string, where?: object) =>
  withStreamingGateway(bench, ({ port }) => seconds(() => drainSocket(port, snapshotPath(table, where)).finished));

/** The seconds that a snapshot takes, and that mysql2 takes for the same rows, each in a fresh process. */
const compare = (bench: Bench, table: string, where?: { tenant: number }) =>
  medians(
    () => timeSnapshot(bench, table, where),
    async () => {
      const rows = await startPeer("row-stream.js", bench.mysql.port);
      const sql = `SELECT * FROM bench.${table} ${where ? `WHERE tenant = ${where.tenant}` : ""}`;
      return seconds(() => rows.ask({ sql })).finally(rows.stop);
    },
  );

/** The seconds that a fresh gateway takes for one tenant's 100 narrow rows, which are spread evenly through the table. */
async function timeTenantAmong(bench: Bench, rows: number) {
  const fill = `INSERT INTO spread SELECT k * 1000 + i, (k * 1000 + i) % ${rows / 100}, k FROM n`;
  await bench.mysql.sql(`DROP TABLE IF EXISTS spread; CREATE TABLE spread (id INT PRIMARY KEY, tenant INT, k INT);
    ${repeat(rows / 1000, fill)}; CREATE INDEX tenant ON spread (tenant); ANALYZE TABLE spread`);
  const [taken] = await medians(() => timeSnapshot(bench, "spread", { tenant: 0 }));
  return taken;
}

export const snapshot: Scenario = async function* (bench) {
  await bench.load(`CALL bulk(); ${THE_END}`);
  const [whole, selected] = await compare(bench, "orders");
  yield { work: "1,000,000 rows", unit: "rows/s", ours: ROWS / whole, peer, theirs: ROWS / selected };

  await bench.mysql.sql(
    `CREATE TABLE few LIKE orders; INSERT INTO few SELECT * FROM orders WHERE id < ${10 * TENANTS}`,
  );
  for (const [work, table, preparation] of [
    ["A tenant's 10 rows of 10,000, by an index", "few", "CREATE INDEX tenant ON few (tenant)"],
    ["A tenant's 1,000 rows of 1,000,000, with no index", "orders", "DO 0"],
    ["A tenant's 1,000 rows of 1,000,000, by an index", "orders", "CREATE INDEX tenant ON orders (tenant)"],
  ]) {
    await bench.mysql.sql(preparation);
    const [ours, theirs] = await compare(bench, table, { tenant: 0 });
    yield { work, unit: "ms", ours: ours * 1000, peer, theirs: theirs * 1000 };
  }

  const [large, small] = [await timeTenantAmong(bench, 10_000_000), await timeTenantAmong(bench, 100_000)];
  const work = "A tenant's 100 rows of 10,000,000, by an index";
  yield { work, unit: "ms", ours: large * 1000, peer: "the same, of 100,000", theirs: small * 1000 };
};

/** From nothing until `keepCopy` has a whole table in memory. */
export const copy: Scenario = async function* (bench) {
  await bench.mysql.sql(THE_END);
  for (const rows of [20_000, 200_000]) {
    await bench.load(repeat(rows / 1000, "CALL put(k * 1000, 1000)"));
    const [ours, theirs] = await withStreamingGateway(bench, ({ url }) =>
      medians(
        async () => {
          const kept = keepCopy({ url, tables: ["bench.orders"] });
          const taken = await seconds(() => kept.ready());
          if (kept.rows("bench.orders").length !== rows) throw new Error("The copy is not whole.");
          await kept.close();
          return taken;
        },
        () =>
          seconds(() => readMessages(url + snapshotPath("orders"), (message) => JSON.parse(String(message))).finished),
      ),
    );
    const work = `\`keepCopy\`, ${rows.toLocaleString("en")} rows`;
    yield { work, unit: "rows/s", ours: rows / ours, peer: "a snapshot, `ws` and JSON.parse", theirs: rows / theirs };
  }
};
