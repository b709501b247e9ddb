import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { describe, expect, test } from "vitest";
import {
  SABOTAGED,
  acceptGap,
  expectFeed,
  expectHalt,
  follow,
  idsOf,
  launch,
  sabotage,
  sharedShop,
  write,
} from "../support/rig.ts";

const mysql = sharedShop();

const segmentsOf = ({ dataDir }) =>
  readdirSync(join(dataDir, "log"))
    .toSorted()
    .map((name) => join(dataDir, "log", name));

/** Flips a bit of the first such text in the file, and gives what the file held. */
function damage(path, text) {
  const [intact, bytes] = [readFileSync(path), readFileSync(path)];
  expect(bytes.includes(text)).toBe(true);
  bytes[bytes.indexOf(text)] ^= 1;
  writeFileSync(path, bytes);
  return intact;
}

describe("storage that fails halts with nothing undurable sent, and a resume loses nothing", () => {
  test("a write that the kernel cuts short", async () => {
    const gateway = await launch(mysql.url, {}, { wrapper: ["prlimit", "--fsize=50000:unlimited"] });
    await gateway.streaming();
    const ids = await write(mysql, 2, "x".repeat(20_000));
    await expectFeed(gateway, mysql, ids);
    const refused = await write(mysql, 2, "x".repeat(20_000));
    await expectHalt(gateway, "storage_failed", ids);
    await gateway.stop("SIGKILL");
    await gateway.start();
    await expectHalt(gateway, "storage_failed", ids);

    execFileSync("prlimit", [`--pid=${gateway.pid}`, "--fsize=unlimited"]);
    await gateway.resume();
    await expectFeed(gateway, mysql, [...ids, ...refused]);
  });

  test("a full disk, and a failed sync", async () => {
    const gateway = await launch(mysql.url, {}, SABOTAGED);
    const ids = [];
    for (const [name, code] of [
      ["full-disk", "ENOSPC"],
      ["failed-sync", "EIO"],
    ]) {
      await expectFeed(gateway, mysql, ids);
      const subscriber = follow("sse", gateway);
      await subscriber.opened();
      const fault = sabotage(gateway, name);
      const refused = await write(mysql, 2);
      expect((await expectHalt(gateway, "storage_failed", ids)).details.code).toBe(code);
      await subscriber.ends();
      expect(subscriber.transactions).toEqual([]);

      // Accepting a gap is no way past a disk: there is nothing to step over.
      await gateway.resume({ acceptGap: true });
      await expectHalt(gateway, "storage_failed", ids);
      fault.end();
      await gateway.resume();
      ids.push(...refused);
    }
    await expectFeed(gateway, mysql, ids);
  });

  test("a block that fails to leave, in the middle of a backlog", async () => {
    const gateway = await launch(mysql.url, {}, SABOTAGED);
    await gateway.streaming();
    await gateway.stop();
    const ids = [];
    for (let file = 0; file < 30; file++) {
      ids.push(...(await write(mysql, 4, "x".repeat(3000))));
      await mysql.sql("FLUSH BINARY LOGS");
    }
    const fault = sabotage(gateway, "save-fails-in-pause");
    await gateway.start();
    await gateway.halted();
    const delivered = idsOf((await gateway.drain({ from: "earliest" })).messages);
    expect(delivered).toEqual(ids.slice(0, delivered.length));
    fault.end();
    await gateway.resume();
    await expectFeed(gateway, mysql, ids);
  });
});

describe("a damaged segment halts, and is never served", () => {
  /** A stopped gateway with three segments: two, two and one transactions. */
  async function filled() {
    const gateway = await launch(mysql.url, { "retention-size": "800KB" });
    await gateway.streaming();
    const ids = [];
    for (let i = 0; i < 5; i++) {
      ids.push(...(await write(mysql, 1, `note${i} `.repeat(10_000))));
      await gateway.caughtUp(mysql);
    }
    await gateway.stop();
    return { gateway, ids, segments: segmentsOf(gateway) };
  }

  test("the newest is read again from the source", async () => {
    const { gateway, ids, segments } = await filled();
    damage(segments[2], "note4");
    await gateway.start();
    const { details } = await expectHalt(gateway, "log_corrupt", ids.slice(0, 4));
    expect(details.segment).toBe(basename(segments[2]));
    await gateway.resume();
    await expectFeed(gateway, mysql, ids);

    await gateway.stop();
    damage(segments[2], "createdAt");
    await gateway.start();
    await expectHalt(gateway, "log_corrupt", ids.slice(0, 4));
    await gateway.resume();
    await expectFeed(gateway, mysql, ids);
  });

  test("an older one is found by its reader, and is restored or given up", async () => {
    const { gateway, ids, segments } = await filled();
    const intact = damage(segments[1], "note3");
    await gateway.start();
    const { messages, checkpoint } = await gateway.drain({});
    expect(idsOf(messages)).toEqual(ids.slice(0, 3));
    expect(messages.at(-1)).toMatchObject({ type: "error", code: "log_corrupt" });
    await expectHalt(gateway, "log_corrupt");
    await gateway.resume();
    await expectHalt(gateway, "log_corrupt");
    writeFileSync(segments[1], intact);
    await gateway.resume();
    await expectFeed(gateway, mysql, ids);

    await gateway.stop();
    rmSync(segments[1]);
    await gateway.start();
    await expectHalt(gateway, "log_corrupt", ids.slice(4));
    await gateway.resume();
    await expectHalt(gateway, "log_corrupt");
    await gateway.resume({ acceptGap: true });
    await expectFeed(gateway, mysql, [...ids.slice(4), ...(await write(mysql))]);
    expect((await gateway.page({ from: checkpoint })).body.code).toBe("checkpoint_expired");
  });
});

test("damage to the source's own binary log halts, and can be stepped over", async () => {
  const gateway = await launch(mysql.url);
  await gateway.streaming();
  const before = await write(mysql);
  await expectFeed(gateway, mysql, before);
  await gateway.stop();
  await write(mysql, 1, "fragile");
  const after = await write(mysql);
  damage(join(mysql.server.directory, "data", (await mysql.sql("SHOW BINARY LOGS")).at(-1).Log_name), "fragile");
  await gateway.start();
  await expectHalt(gateway, "checksum_mismatch", before);
  await expectFeed(gateway, mysql, after, await acceptGap(gateway, before));

  await gateway.stop();
  await mysql.sql("FLUSH BINARY LOGS");
  await write(mysql);
  await mysql.sql("FLUSH BINARY LOGS");
  rmSync(join(mysql.server.directory, "data", (await mysql.sql("SHOW BINARY LOGS")).at(-2).Log_name));
  await gateway.start();
  expect((await expectHalt(gateway, "unrecognized_dump_error")).details).toEqual({ errno: 1236 });
  await gateway.resume({ acceptGap: true });
  const { checkpoint } = await gateway.streaming();
  await expectFeed(gateway, mysql, await write(mysql), checkpoint);
});
