import type { FastifyInstance } from "fastify";
import type { Logger } from "pino";
import { buildApp } from "../../routes/app.ts";
import { assertSupportedSystem } from "../model/platform.ts";
import type { HaltRecord, Status } from "../model/status.ts";
import type { ResumeRequest } from "../supervisor/gap-permit.ts";
import { untilStreaming } from "../supervisor/until-streaming.ts";
import { followRenewals, readCertificate } from "./config/certificate.ts";
import type { Config } from "./config/config.ts";
import { openCore } from "./core.ts";

export interface GatewayHooks {
  /** By default, JSON lines on standard output. */
  readonly logger?: Logger;
  /** Called for every halt, one that was stored before this start included. */
  readonly onHalt?: (halt: HaltRecord) => void;
}

export interface GatewayControls {
  status(): Status;
  /** Resolves once any later commit is sure to be captured. Rejects if the feed halts, or the gateway is closed, first. */
  ready(): Promise<void>;
  /** The operator's act. Resolves with whether there was a halt to clear, and rejects if `haltId` is stale. */
  resume(request?: ResumeRequest): Promise<boolean>;
}

interface OpenGateway {
  /** Not listening. */
  readonly app: FastifyInstance;
  readonly controls: GatewayControls;
  readonly close: () => Promise<void>;
}

/** A running gateway and its routes, which `serve` listens with and the Fastify plugin mounts. */
export async function openGateway(
  config: Config,
  logger: Logger,
  onHalt: GatewayHooks["onHalt"],
): Promise<OpenGateway> {
  assertSupportedSystem();
  const certificate = readCertificate(config);
  const core = await openCore(config, logger);
  // On a later tick, so that a listener which throws does so in the host application and not in the supervisor.
  core.supervisor.on("halt", (halt) => process.nextTick(() => onHalt?.(halt)));
  const app = await buildApp(core, config, logger, certificate);
  followRenewals(app.server, config, logger);
  let closing: Promise<void> | undefined;
  const close = (): Promise<void> => (closing ??= app.close().then(() => core.stop()));
  await core.start().catch(async (error: unknown) => {
    await close();
    throw error;
  });
  const controls: GatewayControls = {
    status: () => core.status(),
    ready: () => untilStreaming(core.supervisor),
    resume: (request) => core.resume(request),
  };
  return { app, controls, close };
}
