import { afterAll, beforeAll, test } from "vitest";
import { startGateway } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import type { Mysql } from "../../support/mysql.ts";
import { UNLOGGED_CASCADES } from "./rig.ts";
import { writeRandomly } from "./world.ts";

const SEEDS = Array.from({ length: Number(process.env.CASCADE_SEEDS ?? 6) }, (_, i) => i + 1);

let mysql: Mysql;
let gateway: Gateway;
beforeAll(async () => {
  mysql = await startMysql(UNLOGGED_CASCADES);
  gateway = await startGateway(mysql);
});
afterAll(() => Promise.all([gateway.destroy(), mysql.destroy()]));

test.each(SEEDS)("a consumer that knows nothing of cascades equals SELECT, with seed %i", async (seed) => {
  const check = await writeRandomly(mysql, gateway, seed, 150, (await gateway.caughtUp(mysql)).checkpoint);
  await check();
});
