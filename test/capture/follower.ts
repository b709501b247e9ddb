import { GtidSet } from "../../src/model/gtid/gtid-set.ts";
import { changesOf, startGateway } from "../support/gateway.ts";
import type { Mysql } from "../support/mysql.ts";

export type Follower = Awaited<ReturnType<typeof follow>>;

/** A new gateway, and a subscriber that keeps its place in the feed. */
export async function follow(mysql: Mysql, flags = {}) {
  const gateway = await startGateway(mysql, flags);
  let { checkpoint } = await gateway.caughtUp(mysql);

  /** All that the source has written since the last call, or since `from`, up to a halt. */
  async function messages(from = checkpoint) {
    const executed = GtidSet.parse(await mysql.executed());
    await gateway.reaches(({ state, gtidSet }) => state === "halted" || GtidSet.parse(gtidSet).contains(executed));
    const drained = await gateway.drain({ from });
    checkpoint = drained.checkpoint;
    return drained.messages;
  }

  return {
    messages,
    destroy: () => gateway.destroy(),
    async changes() {
      await gateway.caughtUp(mysql);
      return changesOf(await messages());
    },
    /** By kill -9. */
    async restart(meanwhile?: () => Promise<unknown>) {
      await gateway.stop("SIGKILL");
      await meanwhile?.();
      await gateway.start();
    },
  };
}
