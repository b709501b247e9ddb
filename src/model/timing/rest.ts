import { setTimeout as sleep } from "node:timers/promises";

/** Waits out the time, or until the signal. It never rejects. */
export const rest = (ms: number, signal: AbortSignal): Promise<void> =>
  sleep(ms, undefined, { signal }).catch(() => {});
