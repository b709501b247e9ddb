import { pino } from "pino";
import type { Logger } from "pino";
import { jsonLogger } from "../server/logger.ts";

/** JSON lines, or readable ones on a terminal. */
export async function createLogger(): Promise<Logger> {
  if (!process.stdout.isTTY) return jsonLogger();
  const { build } = await import("pino-pretty");
  return pino(build({ ignore: "pid,hostname,details.unmet", singleLine: true, sync: true }));
}

/** Aborts at the first of the signals. Later ones do nothing, since under npm one Ctrl-C arrives twice. */
export function stopSignal(...signals: NodeJS.Signals[]): AbortSignal {
  const stop = new AbortController();
  for (const signal of signals) process.on(signal, () => stop.abort());
  return stop.signal;
}
