import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type { FaultLink } from "../support/fault-link.ts";
import { until } from "../support/gateway.ts";
import type { Gateway } from "../support/gateway.ts";
import type { Mysql } from "../support/mysql.ts";
import type { Random } from "../support/random.ts";
import { MARK } from "./workload.ts";

export const STALL_MS = 1000;

export interface Stage {
  source: Mysql;
  standby: Mysql;
  readonly gateway: Gateway;
  readonly link: FaultLink;
  readonly random: Random;
  /** Stops the writes for the while, and then sends them to whichever server is the source. */
  withoutWrites(work: () => Promise<void>): Promise<void>;
}

async function awaitHalt(gateway: Gateway, reason: string) {
  const halt = await gateway.halted();
  assert.equal(halt.reason, reason, JSON.stringify(halt));
}

const limitFileSize = ({ pid }: Gateway, bytes: number | "unlimited") =>
  execFileSync("prlimit", [`--pid=${pid}`, `--fsize=${bytes}:unlimited`]);

/** Each does its harm, and then what an operator would. Any halt but the one that it waits for fails the run. */
export const FAULTS: Record<string, (stage: Stage) => Promise<unknown>> = {
  async silence({ link, random }) {
    link.silence(random.pick(["dumps", "everything"]));
    await sleep(random.int(0.2 * STALL_MS, 2 * STALL_MS));
  },
  async "reset in mid-packet"({ link }) {
    link.resetAt(MARK);
    await until(() => !link.isTampering);
  },
  async "refused connections"({ link, random }) {
    link.refusing = true;
    link.cut();
    await sleep(random.int(0, 1000));
  },
  async "flipped bit"({ link, gateway, random }) {
    const share = random.int(0, 999) / 1000;
    link.flipAt(MARK, random.int(0, 7), (_at, chunk) => Math.floor(share * chunk.length));
    await awaitHalt(gateway, "checksum_mismatch");
    await gateway.resume();
  },
  async "slow drip"({ link, random }) {
    link.drip(random.int(1, 300), 2);
    await sleep(random.int(200, 1500));
  },
  rotation: ({ source }) => source.sql("FLUSH BINARY LOGS"),
  "MySQL crash": ({ source }) => source.restart("SIGKILL"),
  async failover(stage) {
    const { source, standby, link } = stage;
    await standby.sql(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${source.port},
      SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1; START REPLICA`);
    link.silence();
    await stage.withoutWrites(async () => {
      const [{ late }] = await standby.sql("SELECT WAIT_FOR_EXECUTED_GTID_SET(?, 120) AS late", [
        await source.executed(),
      ]);
      assert.equal(late, 0, "The standby did not catch up");
      await standby.sql("STOP REPLICA; RESET REPLICA ALL");
      [stage.source, stage.standby, link.target] = [standby, source, standby];
    });
    link.cut();
  },
  async "gateway restart"({ gateway, random }) {
    await gateway.stop(random.pick(["SIGKILL", "SIGKILL", "SIGTERM"]));
    await gateway.start();
  },
  async "gateway suspended"({ gateway, random }) {
    process.kill(gateway.pid, "SIGSTOP");
    await sleep(random.int(100, 1.5 * STALL_MS));
    process.kill(gateway.pid, "SIGCONT");
  },
  async "full disk"({ gateway }) {
    limitFileSize(gateway, 20_000);
    await awaitHalt(gateway, "storage_failed");
    limitFileSize(gateway, "unlimited");
    await gateway.resume();
  },
  async "damaged segment"({ gateway, random }) {
    const share = random.int(0, 999) / 1000;
    await gateway.stop();
    const directory = join(gateway.dataDir, "log");
    const path = join(
      directory,
      readdirSync(directory)
        .toSorted()
        .findLast((name) => name.endsWith(".log")),
    );
    const bytes = readFileSync(path);
    const at = bytes.indexOf(MARK, Math.floor(share * bytes.length));
    if (at >= 0) writeFileSync(path, bytes.fill("?", at, at + 1));
    await gateway.start();
    if (at < 0) return;
    await awaitHalt(gateway, "log_corrupt");
    await gateway.resume();
  },
};
