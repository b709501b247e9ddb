import { once } from "node:events";
import type { Supervisor } from "./supervisor.ts";

/** Streaming begins only once the log durably holds its starting point, so nothing committed later can be missed. */
export async function untilStreaming(supervisor: Supervisor): Promise<void> {
  for (; ; await once(supervisor, "change")) {
    const { halted, stopped, state } = supervisor;
    if (stopped) throw new Error("The gateway has been closed.");
    if (state === "streaming") return;
    if (halted === undefined) continue;
    const { reason, message, remedy } = halted;
    throw Object.assign(new Error(`The feed has halted (${reason}): ${message} ${remedy}`), { reason, halt: halted });
  }
}
