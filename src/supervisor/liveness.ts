import { ConfigError } from "../model/errors.ts";
import { backOffMs } from "../model/timing/back-off.ts";

export interface Liveness {
  readonly heartbeatPeriodMs: number;
  readonly streamTimeoutMs: number;
  readonly maxCommandRetries: number;
  readonly maxReconnectCycles: number;
  readonly cycleWindowMs: number;
  readonly reconnectBackoffMs: number;
}

export const LIVENESS_DEFAULTS = {
  heartbeatPeriodMs: 5000,
  maxCommandRetries: 1000,
  maxReconnectCycles: 30,
  cycleWindowMs: 3_600_000,
  reconnectBackoffMs: 250,
} as const;

/** How often a pipeline asks its source how far it has got. */
export const SAMPLE_PERIOD_MS = 1000;

const TIMEOUT_IN_HEARTBEATS = 4;
const MAX_BACKOFF_FACTOR = 40;

/** Applies the defaults, and only then compares: the one place where liveness settings are judged. */
export function resolveLiveness(given: Partial<Liveness>): Liveness {
  const {
    heartbeatPeriodMs = LIVENESS_DEFAULTS.heartbeatPeriodMs,
    streamTimeoutMs = TIMEOUT_IN_HEARTBEATS * heartbeatPeriodMs,
    maxCommandRetries = LIVENESS_DEFAULTS.maxCommandRetries,
    cycleWindowMs = LIVENESS_DEFAULTS.cycleWindowMs,
    reconnectBackoffMs = LIVENESS_DEFAULTS.reconnectBackoffMs,
  } = given;
  if (!(heartbeatPeriodMs > 0 && streamTimeoutMs > heartbeatPeriodMs)) {
    throw new ConfigError(
      "invalid_liveness_config",
      `--stream-timeout-ms (${streamTimeoutMs}) must exceed --heartbeat-period-ms (${heartbeatPeriodMs}), which must be above 0, or an idle stream would look stalled.`,
    );
  }
  const fastestStall = streamTimeoutMs + reconnectDelayMs(reconnectBackoffMs, 0, 0);
  const cyclesThatFit = Math.max(Math.ceil(cycleWindowMs / fastestStall) - 1, 1);
  const { maxReconnectCycles = Math.min(LIVENESS_DEFAULTS.maxReconnectCycles, cyclesThatFit) } = given;
  const fastestStalls = maxReconnectCycles * fastestStall;
  if (!(cycleWindowMs > fastestStalls)) {
    throw new ConfigError(
      "invalid_liveness_config",
      `--cycle-window-ms (${cycleWindowMs}) must exceed ${fastestStalls}, the least time that ${maxReconnectCycles} stalls take, or a stream that always stalls would reconnect for ever.`,
    );
  }
  return {
    heartbeatPeriodMs,
    streamTimeoutMs,
    maxCommandRetries,
    maxReconnectCycles,
    cycleWindowMs,
    reconnectBackoffMs,
  };
}

export const reconnectDelayMs = (firstMs: number, failures: number, jitter: number): number =>
  backOffMs({ firstMs, longestMs: firstMs * MAX_BACKOFF_FACTOR }, failures, jitter);
