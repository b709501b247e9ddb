import type { FastifyInstance } from "fastify";
import { ConfigError } from "../model/errors.ts";
import { parseConfig } from "./config/config.ts";
import type { Config } from "./config/config.ts";
import type { GatewayOptions } from "./config/schema.ts";
import { capacityOf, limitConnections } from "./connection-limit.ts";
import { jsonLogger } from "./logger.ts";
import { openGateway } from "./open-gateway.ts";
import type { GatewayControls, GatewayHooks } from "./open-gateway.ts";

export interface Gateway extends GatewayControls {
  readonly url: string;
  /** Ends every stream cleanly and frees the data directory. */
  close(): Promise<void>;
}

/**
 * Starts a gateway in this process. It resolves once requests are served; the source is reached in the background.
 * @throws ConfigError
 */
export async function startGateway(options: GatewayOptions, hooks: GatewayHooks = {}): Promise<Gateway> {
  const config = parseConfig(options);
  const logger = (hooks.logger ?? jsonLogger()).child({}, { level: config.logLevel });
  const capacity = capacityOf(config.snapshotConnections);
  const maxSubscribers = Math.min(config.maxSubscribers, capacity.subscribers);
  const { app, controls, close } = await openGateway({ ...config, maxSubscribers }, logger, hooks.onHalt);
  limitConnections(app.server, capacity.connections);
  const url = await listen(app, config).catch(async (error: unknown) => {
    await close();
    throw error;
  });
  if (maxSubscribers < config.maxSubscribers / 2) {
    logger.info(`The limit on open files (ulimit -n) leaves room for only ${maxSubscribers} subscribers.`);
  }
  return { ...controls, url, close };
}

function listen(app: FastifyInstance, { host, port }: Config): Promise<string> {
  return app.listen({ host, port, backlog: 4096 }).catch((error: unknown) => {
    throw new ConfigError("listen_failed", `Cannot listen on --host ${host} --port ${port}: ${String(error)}`);
  });
}
