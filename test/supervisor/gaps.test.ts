import { describe, expect, test } from "vitest";
import {
  acceptGap,
  expectFeed,
  expectHalt,
  follow,
  idsOf,
  launch,
  linked,
  purgeLogs,
  sharedShop,
  write,
  writeAsStatement,
} from "../support/rig.ts";
import { TRANSPORTS } from "../support/subscriber.ts";

const mysql = sharedShop();

describe("a gap", () => {
  test("of purged logs halts, and once accepted is met by every subscriber", async () => {
    const { gateway } = await linked(mysql);
    const before = await write(mysql, 2);
    await expectFeed(gateway, mysql, before);
    await gateway.stop();
    await purgeLogs(mysql);
    await gateway.start();
    await expectFeed(gateway, mysql, before);

    await gateway.stop();
    await write(mysql, 2);
    await purgeLogs(mysql);
    const after = await write(mysql, 2);
    await gateway.start();
    const { details, gtidSet } = await expectHalt(gateway, "data_gap", before);
    expect(details.missing).toBe(await mysql.value(`GTID_SUBTRACT(@@gtid_purged, '${gtidSet}')`));
    await gateway.resume();
    await expectHalt(gateway, "data_gap", before);

    const resumeFrom = await acceptGap(gateway, before);
    await gateway.stop("SIGKILL");
    await gateway.start();
    for (const transport of TRANSPORTS) {
      const subscriber = follow(transport, gateway, { from: "earliest" });
      await subscriber.ends();
      expect(idsOf(subscriber.messages)).toEqual(before);
      expect(subscriber.messages.at(-1)).toMatchObject({ type: "error", code: "data_gap", resumeFrom });
    }
    await expectFeed(gateway, mysql, after, resumeFrom);
  });

  test("is accepted one transaction at a time, or up to now, and never in advance", async () => {
    const { gateway, link } = await linked(mysql);
    const runs = [];
    for (let run = 0; run < 4; run++) {
      runs.push(await write(mysql, 2));
      await writeAsStatement(mysql);
    }
    await expectHalt(gateway, "statement_logged", runs[0]);
    let from = await acceptGap(gateway, runs[0]);
    await expectHalt(gateway, "statement_logged", runs[1], from);
    from = await acceptGap(gateway, runs[1], { from, toNow: true });
    const ids = await write(mysql);
    await expectFeed(gateway, mysql, ids, from);

    link.flipAt("fragile");
    ids.push(...(await write(mysql, 1, "fragile")));
    await expectHalt(gateway, "checksum_mismatch");
    await writeAsStatement(mysql);
    await gateway.resume({ acceptGap: true });
    await expectHalt(gateway, "statement_logged", ids, from);
  });

  test("of transactions without GTIDs halts, and can be accepted", async () => {
    const { gateway, link } = await linked(mysql);
    const ids = await write(mysql);
    await expectFeed(gateway, mysql, ids);
    await mysql.sql("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = OFF_PERMISSIVE");
    await write(mysql);
    await mysql.sql("SET GLOBAL gtid_mode = ON_PERMISSIVE; SET GLOBAL gtid_mode = ON");
    await expectHalt(gateway, "gtid_mode_not_on", ids);
    // The consent must last, however long the stream takes from our last GTID to the obstacle.
    link.drip(20, 50);
    const past = await acceptGap(gateway, ids);
    link.heal();
    await expectFeed(gateway, mysql, await write(mysql), past);
  });

  test("that is declared while the gateway is connected halts", async () => {
    const { gateway } = await linked(mysql);
    const missing = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5";
    await mysql.sql(`SET GLOBAL gtid_purged = '+${missing}'`);
    expect((await expectHalt(gateway, "data_gap")).details).toEqual({ missing });
  });

  test("before --start halts", async () => {
    const start = await mysql.executed();
    await write(mysql);
    await purgeLogs(mysql);
    await expectHalt(await launch(mysql.url, { start }), "data_gap");
  });
});
