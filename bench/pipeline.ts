import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { launchGateway } from "../test/support/gateway.ts";
import type { Gateway } from "../test/support/gateway.ts";
import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { timeMysqlbinlog, timeZongji } from "./peers/run.ts";
import { drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const unit = "rows/s";

/** The seconds from logging in to MySQL until a WebSocket subscriber has the last transaction, in a fresh process. */
export async function timeGateway(bench: Bench, start: string, afterwards?: (gateway: Gateway) => Promise<void>) {
  const { gateway, reader } = await bench.whileSuspended(async () => {
    const launched = await launchGateway({ "mysql-url": bench.mysql.url, start });
    return { gateway: launched, reader: drainSocket(launched.port, "/v1/ws?from=earliest") };
  });
  try {
    const taken = await seconds(() => reader.finished);
    await afterwards?.(gateway);
    return taken;
  } finally {
    await gateway.destroy();
  }
}

export const pipeline: Scenario = async function* (bench) {
  for (const [work, sql, rows] of [
    ["1,000-row transactions", "CALL bulk()", 1_000_000],
    ["1-row transactions", "CALL small()", 200_000],
  ] as const) {
    const { start, file } = await bench.load(sql);
    const copies = mkdtempSync(join(tmpdir(), "tailrace-raw-"));
    const [ours, decoded, raw] = await medians(
      () => timeGateway(bench, start),
      () => timeMysqlbinlog(bench, file, "-v"),
      () => timeMysqlbinlog(bench, file, "--raw", `--result-file=${copies}/`),
    ).finally(() => rmSync(copies, { recursive: true }));
    yield { work, unit, ours: rows / ours, peer: "mysqlbinlog -v", theirs: rows / decoded };
    yield { work, unit, ours: rows / ours, peer: "mysqlbinlog --raw (the limit)", theirs: rows / raw };
  }
};

const times = (count: number, item: (i: number) => string, separator = ", ") =>
  Array.from({ length: count }, (_, i) => item(i)).join(separator);

const SHAPES = [
  {
    work: "Narrow integers",
    rows: 3_000_000,
    columns: "a INT, b SMALLINT",
    sql: repeat(3000, "INSERT INTO shape SELECT k * 1000 + i, k * i, i FROM n"),
  },
  {
    work: "200 columns",
    rows: 100_000,
    columns: times(199, (i) => `c${i} ${["INT", "VARCHAR(16)", "DECIMAL(10,2)", "DATETIME"][i % 4]}`),
    sql: repeat(
      1000,
      `INSERT INTO shape SELECT k * 100 + i, ${times(199, (i) => ["k * i", "CONCAT('v', k + i)", "k + i / 100", "NOW()"][i % 4])} FROM n WHERE i < 100`,
    ),
  },
  {
    work: "64 KB text and blobs",
    rows: 4000,
    columns: "body MEDIUMTEXT, picture MEDIUMBLOB",
    sql: repeat(
      4000,
      "INSERT INTO shape VALUES (k, REPEAT(CONCAT('A line of \"prose\", née ', MD5(k), '.\\n'), 1120), REPEAT(UNHEX(MD5(k)), 4096))",
    ),
  },
  {
    work: "latin1",
    rows: 1_000_000,
    columns: "name VARCHAR(80) CHARACTER SET latin1, street VARCHAR(200) CHARACTER SET latin1",
    sql: repeat(
      1000,
      "INSERT INTO shape SELECT k * 1000 + i, CONCAT('Zoë Müller ', i), CONCAT('Straße des Cafés “', MD5(i), '” € ', k) FROM n",
    ),
  },
  {
    work: "Large JSON",
    rows: 5000,
    columns: "document JSON",
    sql: `SET @items = (SELECT JSON_ARRAYAGG(JSON_OBJECT('sku', MD5(i), 'price', i / 8e0, 'tags', JSON_ARRAY('a', i), 'sold', i % 2 = 0)) FROM n WHERE i < 400);
      ${repeat(5000, "INSERT INTO shape VALUES (k, JSON_OBJECT('order', k, 'items', CAST(@items AS JSON)))")}`,
  },
  {
    work: "1,000 tables in turn",
    rows: 1_000_000,
    columns: "a INT",
    prepare: times(
      1000,
      (i) => `CREATE TABLE t${i} (id INT PRIMARY KEY, name${i} VARCHAR(40), amount DECIMAL(9,2))`,
      ";",
    ),
    sql: repeat(
      100,
      times(1000, (t) => `INSERT INTO t${t} SELECT k * 10 + i, MD5(i), i FROM n WHERE i < 10`, ";"),
    ),
  },
];

export const shapes: Scenario = async function* (bench) {
  for (const { work, rows, columns, prepare = "DO 0", sql } of SHAPES) {
    await bench.mysql.sql(
      `DROP TABLE IF EXISTS shape; CREATE TABLE shape (id INT PRIMARY KEY, ${columns}); ${prepare}`,
    );
    const { start } = await bench.load(sql);
    const [ours, theirs] = await medians(
      () => timeGateway(bench, start),
      async () => {
        const run = await timeZongji(bench, start);
        if (run.rows !== rows + 1) throw new Error(`zongji read ${run.rows} rows of ${work}.`);
        return run.seconds;
      },
    );
    yield { work, unit, ours: rows / ours, peer: "zongji", theirs: rows / theirs };
  }

  // zongji cannot read compressed transactions.
  const compressed = `SET binlog_transaction_compression = ON; ${repeat(500, "CALL put(k * 1000, 1000)")}; SET binlog_transaction_compression = OFF`;
  const { start, file } = await bench.load(compressed);
  const [ours, theirs] = await medians(
    () => timeGateway(bench, start),
    () => timeMysqlbinlog(bench, file, "-v"),
  );
  yield { work: "Compressed", unit, ours: 500_000 / ours, peer: "mysqlbinlog -v", theirs: 500_000 / theirs };
};
