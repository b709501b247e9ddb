// Stands in for your own database: the MySQL of `tailrace demo`, and the shop that trades in it.
import { join } from "node:path";
import { findMysqld } from "../../src/cli/demo/find-mysqld.ts";
import { openShop, trade } from "../../src/cli/demo/shop.ts";
import { ThrowawayMysql } from "../../src/cli/demo/throwaway-mysql.ts";
import { stopSignal } from "../../src/cli/foreground.ts";

type Start = (given: { mysqlUrl: string; dataDir: string }) => Promise<{ close(): Promise<unknown> }>;

/** Runs an app beside the shop until Ctrl-C. */
export async function withThrowawayShop(start: Start): Promise<void> {
  const signal = stopSignal("SIGTERM", "SIGINT", "SIGHUP");
  const mysql = await ThrowawayMysql.launch(await findMysqld(console.log, signal), [], signal);
  try {
    await openShop(mysql.port);
    const app = await start({ mysqlUrl: mysql.url, dataDir: join(mysql.directory, "gateway") });
    await trade(mysql.port, signal, console.log).finally(() => app.close());
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    await mysql.destroy();
  }
}
