import { settled } from "../test/capture/cascades/rig.ts";
import type { Gateway } from "../test/support/gateway.ts";
import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { drainSocket } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const unit = "rows/s";
const ROWS = 250_000;
const FILL = `INSERT INTO tenants SELECT i FROM n; ${repeat(ROWS / 1000, "CALL put(k * 1000, 1000)")}`;

/** The seconds until a WebSocket subscriber has what was written while the gateway was stopped. */
async function timeBacklog(bench: Bench, gateway: Gateway, sql: string, state: string) {
  const { checkpoint } = await gateway.caughtUp(bench.mysql);
  await gateway.stop();
  await bench.mysql.sql(sql);
  await bench.finish();
  const reader = await bench.whileSuspended(async () => {
    await gateway.start();
    return drainSocket(gateway.port, `/v1/ws?from=${checkpoint}`);
  });
  const taken = await seconds(() => reader.finished);
  const { orders } = await settled(gateway, bench.mysql);
  if (orders !== state) throw new Error(`The table's state is ${orders}, and not ${state}.`);
  return taken;
}

/** The main workload's table as the child of 1,000 tenants, whose rows are interleaved. */
export const cascades: Scenario = async function* (bench) {
  await bench.mysql.sql(`CREATE TABLE tenants (id INT PRIMARY KEY);
    ALTER TABLE orders ADD CONSTRAINT own FOREIGN KEY (tenant) REFERENCES tenants (id) ON DELETE CASCADE`);
  /** Two measurements: filling the table, and then emptying it. */
  const fillAndEmpty = (flags: object, state: string, emptying: string) => {
    let emptied: number;
    const fill = () =>
      bench.withGateway({ ...flags }, async (gateway) => {
        await settled(gateway, bench.mysql);
        const filled = await timeBacklog(bench, gateway, FILL, state);
        emptied = await timeBacklog(bench, gateway, emptying, state);
        return filled;
      });
    return [fill, async () => emptied];
  };
  const [stored, cascaded, unstored, logged] = await medians(
    ...fillAndEmpty({}, "rows", "DELETE FROM tenants"),
    ...fillAndEmpty({ "cascade-store-size": 0 }, "turned_off", "DELETE FROM orders; DELETE FROM tenants"),
  );
  yield {
    work: "Inserts into a table in the store",
    unit,
    ours: ROWS / stored,
    peer: "no store",
    theirs: ROWS / unstored,
  };
  yield {
    work: "Cascaded deletes",
    unit,
    ours: ROWS / cascaded,
    peer: "logged deletes, no store",
    theirs: ROWS / logged,
  };
};
