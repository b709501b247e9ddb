import { access, constants } from "node:fs/promises";
import { setTimeout as sleep } from "node:timers/promises";
import type { Log } from "./log.ts";

const PATIENCE_MS = 1000;

/** Gives a function that says whether a log has begun, and its disk answers for the newest segment. */
export function probeReadability(log: Log): () => Promise<boolean> {
  // Anyone may ask, and a disk that hangs must not tie up a thread for each of them.
  let asking: Promise<boolean> | undefined;
  return async () => {
    if (log.tip === undefined) return false;
    asking ??= access(log.tip.segment.path, constants.R_OK)
      .then(
        () => true,
        () => false,
      )
      .finally(() => (asking = undefined));
    return Promise.race([asking, sleep(PATIENCE_MS, false, { ref: false })]);
  };
}
