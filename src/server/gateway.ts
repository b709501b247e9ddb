import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { buildApp } from "../../routes/app.ts";
import { ConfigError } from "../model/errors.ts";
import type { HaltRecord, Status } from "../model/status.ts";
import type { ResumeRequest } from "../supervisor/gap-permit.ts";
import { untilStreaming } from "../supervisor/until-streaming.ts";
import { parseConfig } from "./config/config.ts";
import type { Config } from "./config/config.ts";
import type { GatewayOptions } from "./config/schema.ts";
import { capacityOf, limitConnections } from "./connection-limit.ts";
import { openCore } from "./core.ts";
import { jsonLogger } from "./logger.ts";

export interface GatewayHooks {
  /** By default, JSON lines on standard output. */
  readonly logger?: Logger;
  /** Called for every halt, one that was stored before this start included. */
  readonly onHalt?: (halt: HaltRecord) => void;
}

export interface Gateway {
  readonly url: string;
  status(): Status;
  /** Resolves once any later commit is sure to be captured. Rejects if the feed halts, or the gateway is closed, first. */
  ready(): Promise<void>;
  /** The operator's act. Resolves with whether there was a halt to clear, and rejects if `haltId` is stale. */
  resume(request?: ResumeRequest): Promise<boolean>;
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
  const core = await openCore({ ...config, maxSubscribers }, logger);
  // On a later tick, so that a listener which throws does so in the host application and not in the supervisor.
  core.supervisor.on("halt", (halt) => process.nextTick(() => hooks.onHalt?.(halt)));
  const app = await buildApp(core, config, logger);
  limitConnections(app.server, capacity.connections);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= app.close().then(() => core.stop()));

  const url = await core
    .start()
    .then(() => listen(app, config))
    .catch(async (error: unknown) => {
      await close();
      throw error;
    });
  if (maxSubscribers < config.maxSubscribers / 2) {
    logger.info(`The limit on open files (ulimit -n) leaves room for only ${maxSubscribers} subscribers.`);
  }
  return {
    url,
    status: () => core.status(),
    ready: () => untilStreaming(core.supervisor),
    resume: (request) => core.resume(request),
    close,
  };
}

function listen(app: FastifyInstance, { host, port }: Config): Promise<string> {
  return app.listen({ host, port, backlog: 4096 }).catch((error: unknown) => {
    throw new ConfigError("listen_failed", `Cannot listen on --host ${host} --port ${port}: ${String(error)}`);
  });
}
