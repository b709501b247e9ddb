import { startPeer } from "./peers/run.ts";
import { drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const ROWS = 1_000_000;

export const snapshot: Scenario = async function* (bench) {
  await bench.load("CALL bulk()");
  await bench.mysql.sql("CREATE TABLE the_end (id INT PRIMARY KEY) SELECT id, word FROM finish LIMIT 1");
  const [ours, theirs] = await medians(
    () =>
      bench.withGateway({}, async (gateway) => {
        await gateway.streaming();
        return seconds(
          () => drainSocket(gateway.port, "/v1/ws?from=snapshot&tables=bench.orders,bench.the_end").finished,
        );
      }),
    async () => {
      const peer = await startPeer("row-stream.js", bench.mysql.port);
      return seconds(() => peer.ask({ table: "bench.orders" })).finally(peer.stop);
    },
  );
  yield {
    work: "1,000,000 rows",
    unit: "rows/s",
    ours: ROWS / ours,
    peer: "mysql2 row stream",
    theirs: ROWS / theirs,
    goal: 2,
  };
};
