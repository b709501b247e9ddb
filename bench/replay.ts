import { join } from "node:path";
import { FINISH, repeat } from "./bench.ts";
import { startPeer } from "./peers/run.ts";
import { drainPages, drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Result, Scenario } from "./scenario.ts";

/** Each transaction writes two tables, and the filter keeps one. */
const both = (rows: number) =>
  `START TRANSACTION; CALL put(k * ${rows}, ${rows}); INSERT INTO archive SELECT * FROM orders WHERE id >= k * ${rows}; COMMIT`;

export const replay: Scenario = async function* (bench) {
  for (const [size, sql] of [
    ["1,000-row", repeat(1000, both(500))],
    ["2-row", repeat(200_000, both(1))],
  ]) {
    await bench.mysql.sql("DROP TABLE IF EXISTS archive; CREATE TABLE archive LIKE orders");
    const { start } = await bench.load(sql);
    yield* await bench.withFilledGateway(start, async (gateway) => {
      const megabytes = (await gateway.get("/v1/status")).log.bytes / 1e6;
      const pipe = await startPeer("file-pipe.js", join(gateway.dataDir, "log"), FINISH);
      const results: Result[] = [];
      for (const [label, filter] of [
        ["", ""],
        [", table filter", "tables=bench.orders,bench.finish"],
      ] as const) {
        const [piped, ws, sse, pages] = await medians(
          () => seconds(() => drainSocket(pipe.port, "/").finished),
          () => seconds(() => drainSocket(gateway.port, `/v1/ws?from=earliest&${filter}`).finished),
          () => seconds(() => drainSocket(gateway.port, `/v1/sse?from=earliest&${filter}`).finished),
          () => seconds(() => drainPages(gateway.port, filter)),
        );
        for (const [transport, taken] of Object.entries({ ws, sse, pages })) {
          const work = `${size} transactions, ${transport}${label}`;
          results.push({
            work,
            unit: "MB of log/s",
            ours: megabytes / taken,
            peer: "file to socket",
            theirs: megabytes / piped,
          });
        }
      }
      pipe.stop();
      return results;
    });
  }
};
