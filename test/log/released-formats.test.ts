import { cpSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { decodeCheckpoint } from "../../src/model/checkpoint.ts";
import { Fingerprint } from "../../src/model/gtid/fingerprint.ts";
import { GtidSet } from "../../src/model/gtid/gtid-set.ts";
import { launchGateway } from "../support/gateway.ts";

// released/ holds what a gateway stored and served, for each version of the formats. Never rewrite one.
const released = (path) => new URL(`released/${path}`, import.meta.url);

test("a version 1 data directory opens, with its log, checkpoints, consumer and halt", async () => {
  const { messages, gtidSets, haltedAt } = JSON.parse(readFileSync(released("v1/served.json"), "utf8"));
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-data-"));
  cpSync(released("v1/data"), dataDir, { recursive: true });
  // Halted, it never dials the source.
  const flags = { "mysql-url": "mysql://root@127.0.0.1:1", capture: "shop.*", exclude: "shop.scratch" };
  const gateway = await launchGateway(flags, { dataDir });
  onTestFinished(() => gateway.destroy().then(() => rmSync(dataDir, { recursive: true })));

  expect(await gateway.get("/halt")).toMatchObject({ reason: "statement_logged", at: haltedAt });
  expect((await gateway.drain({ from: "earliest" })).messages).toEqual(messages);
  for (const [i, { checkpoint }] of messages.slice(0, -1).entries()) {
    expect((await gateway.drain({ from: checkpoint })).messages).toEqual(messages.slice(i + 1));
    expect(await gateway.get(`/v1/checkpoints/${checkpoint}`)).toEqual({ gtidSet: gtidSets[i] });
    const { count, digest } = new Fingerprint(GtidSet.parse(gtidSets[i]));
    expect(decodeCheckpoint(checkpoint)).toMatchObject({ count, digest });
  }
  expect((await gateway.page({ consumer: "billing" })).body.messages).toEqual([messages[1], ...messages.slice(3)]);
});
