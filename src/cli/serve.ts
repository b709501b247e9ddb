import { once } from "node:events";
import { pino } from "pino";
import type { Logger } from "pino";
import { startGateway } from "../gateway.ts";
import { gatherSettings } from "./settings.ts";

async function createLogger(): Promise<Logger> {
  if (!process.stdout.isTTY) return pino();
  const { build } = await import("pino-pretty");
  return pino(build({ ignore: "pid,hostname" }));
}

export async function serve(flags: Record<string, unknown>): Promise<void> {
  const stopping = Promise.race([once(process, "SIGTERM"), once(process, "SIGINT")]);
  const gateway = await startGateway(gatherSettings(flags), { logger: await createLogger() });
  await stopping;
  await gateway.close();
}
