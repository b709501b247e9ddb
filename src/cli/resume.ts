import { setTimeout as sleep } from "node:timers/promises";
import { ConfigError } from "../model/errors.ts";
import { PUBLISHER_HALT_ID } from "../model/status.ts";
import { parseOptions } from "../server/config/config.ts";
import { describeHalt } from "./describe-state.ts";
import { Exit } from "./exit-codes.ts";
import { resumeOptions } from "./options.ts";
import { EXIT_BY_STATE, RemoteGateway } from "./remote-gateway.ts";
import type { Given } from "./settings.ts";

const POLL_MS = 100;
/** A feed that is going to halt on the same transaction streams for a moment first. */
const SETTLE_MS = 1500;

export async function run(settings: Given): Promise<number> {
  const { acceptGap, toNow, haltId: given, wait, ...remote } = parseOptions(resumeOptions, settings);
  if (toNow && !acceptGap)
    throw new ConfigError("invalid_config", "--to-now skips changes, so it needs --accept-gap too.");
  const gateway = new RemoteGateway(remote);
  const before = await gateway.state();
  const haltId = given ?? before.halt?.id;
  if (haltId === undefined && before.publisher?.state === "stuck")
    return resumePublisher(gateway, acceptGap, toNow, wait);
  const resumed = haltId !== undefined && (await gateway.resume({ acceptGap, toNow, haltId }));
  const { state, problem, upToDate, halt } = await outcome(gateway, resumed ? wait : 0);

  if (halt) console.log(`Resumed, but it halted again.\n\n${describeHalt(halt)}`);
  else if (!resumed) console.log(`There is no halt to clear: the feed is ${state}.`);
  else if (state === "streaming")
    console.log(`Resumed. The feed is streaming${upToDate ? "" : ", but is still behind"}.`);
  else console.log(`Resumed, but the feed is still ${state}. ${problem}`);
  return EXIT_BY_STATE[state];
}

async function resumePublisher(
  gateway: RemoteGateway,
  acceptGap: boolean,
  toNow: boolean,
  waitMs: number,
): Promise<number> {
  const deadline = Date.now() + ((await gateway.resume({ acceptGap, toNow, haltId: PUBLISHER_HALT_ID })) ? waitMs : 0);
  for (; ; await sleep(POLL_MS)) {
    const { state, problem } = (await gateway.state()).publisher ?? {};
    if (state !== "publishing" && Date.now() < deadline) continue;
    console.log(
      state === "publishing"
        ? "The publisher goes on."
        : `There is no halt to clear, but the publisher is ${state}. ${problem}`,
    );
    return state === "publishing" ? Exit.OK : Exit.NOT_READY;
  }
}

/** Watches until the feed has halted or settled, or the time is up. */
async function outcome(gateway: RemoteGateway, waitMs: number): ReturnType<RemoteGateway["state"]> {
  const deadline = Date.now() + waitMs;
  for (let unsettledAt = Date.now(); ; await sleep(POLL_MS)) {
    const status = await gateway.state();
    if (status.state !== "streaming") unsettledAt = Date.now();
    const hasSettled = status.upToDate && Date.now() - unsettledAt >= SETTLE_MS;
    if (status.halt || hasSettled || Date.now() >= deadline) return status;
  }
}
