import { once } from "node:events";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { z } from "zod";
import { parseOptions } from "../server/config/config.ts";
import { startGateway } from "../server/gateway.ts";
import type { Gateway } from "../server/gateway.ts";
import { findMysqld } from "./demo/find-mysqld.ts";
import { openShop, trade } from "./demo/shop.ts";
import { ThrowawayMysql } from "./demo/throwaway-mysql.ts";
import { Exit } from "./exit-codes.ts";
import { createLogger, stopSignal } from "./foreground.ts";
import { demoOptions } from "./options.ts";
import type { Given } from "./settings.ts";

type Options = z.output<typeof demoOptions>;

export async function run(settings: Given): Promise<number> {
  const options = parseOptions(demoOptions, settings);
  const signal = stopSignal("SIGTERM", "SIGINT", "SIGHUP");
  let mysql: ThrowawayMysql | undefined;
  let gateway: Gateway | undefined;
  try {
    console.log("Starting a throwaway MySQL…");
    mysql = await ThrowawayMysql.launch(await findMysqld(console.log, signal), [], signal);
    await openShop(mysql.port);
    gateway = await startGateway(
      { ...settings, mysqlUrl: mysql.url, dataDir: join(mysql.directory, "gateway"), logLevel: "warn" },
      { logger: await createLogger() },
    );
    while (gateway.status().state === "starting") await sleep(20, undefined, { signal });
    await addConsumer(gateway.url, options.adminToken[0]);
    console.log(whatToTry(gateway.url, mysql.port, options));
    offerRestart(mysql, signal);
    await trade(mysql.port, signal, console.log);
  } catch (error) {
    // A terminal's Ctrl-C reaches MySQL too, so whatever was under way may fail in any manner.
    if (!signal.aborted) throw error;
  } finally {
    await gateway?.close();
    await mysql?.destroy();
  }
  return Exit.OK;
}

/** The examples in the API reference use this one. Where only an admin could make it and there is none, it is refused. */
async function addConsumer(url: string, adminToken: string | undefined): Promise<void> {
  const headers = adminToken ? { authorization: `Bearer ${adminToken}` } : undefined;
  const body = JSON.stringify({ tables: ["shop.orders"], maxAttempts: 1 });
  await (await fetch(`${url}/v1/consumers/demo`, { method: "PUT", headers, body })).text();
}

/** If someone stops MySQL to see what the gateway does, they can see it come back too. */
function offerRestart(mysql: ThrowawayMysql, signal: AbortSignal): void {
  const restart = async (): Promise<void> => {
    await mysql.stopped();
    // A terminal's Ctrl-C may reach MySQL first.
    await sleep(100, undefined, { signal });
    console.log("MySQL has stopped. The gateway still serves its log. Press Enter to start MySQL again.");
    await once(process.stdin.resume(), "data", { signal }).finally(() => process.stdin.pause());
    console.log("Starting MySQL…");
    await mysql.start([], signal);
    offerRestart(mysql, signal);
  };
  restart().catch((error: Error) => signal.aborted || console.error(error.message));
}

/** What gives a token in a shell that has the demo's own variables. */
function tokenInShell({ token, adminToken, jwtSecret }: Options): string | undefined {
  if (token.length > 0) return "$TAILRACE_TOKEN";
  if (adminToken.length > 0) return "$TAILRACE_ADMIN_TOKEN";
  return jwtSecret.length > 0 ? "$(npx tailrace token --tables 'shop.*' --snapshot)" : undefined;
}

function whatToTry(url: string, mysqlPort: number, options: Options): string {
  const token = tokenInShell(options);
  const curl = (path: string): string =>
    `curl -N ${token ? `-H "Authorization: Bearer ${token}" ` : ""}'${url}${path}'`;
  const opensConsole = token === undefined || options.token.length + options.adminToken.length > 0;
  return `
Tailrace is streaming the changes of a small shop.

  Follow them:
    ${curl("/v1/sse")}

  Get the orders so far, and then their changes:
    ${curl("/v1/sse?from=snapshot&tables=shop.orders")}

  Watch them in the console${opensConsole ? "" : ", once you start the demo with a --token too"}:
    ${url}/

  Try the API:
    ${url}/docs

  Make some of your own:
    mysql -h 127.0.0.1 -P ${mysqlPort} -u root shop

Ctrl-C stops it all and removes the data.`;
}
