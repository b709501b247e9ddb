import { setTimeout as sleep } from "node:timers/promises";
import { readHistory } from "../../mysql/history.ts";
import type { History } from "../../mysql/history.ts";
import type { SideSession } from "../../mysql/side-session.ts";

const [QUIET_MS, MOST_WAITS] = [500, 3];

/**
 * The history that a halt is to name. A reset or a change of `gtid_mode` is often noticed while its author is still at
 * work, and a halt that named half of it would have to be accepted twice, so the source gets a moment to come to rest.
 */
export async function readSettledHistory(source: SideSession): Promise<History> {
  let history = await readHistory(source.query);
  for (let waits = 0; waits < MOST_WAITS; waits++) {
    await sleep(QUIET_MS);
    const before = history;
    history = await readHistory(source.query);
    if (history.executed.toString() === before.executed.toString()) break;
  }
  return history;
}
