import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { tailrace } from "../support/command.ts";
import { launchGateway } from "../support/gateway.ts";

const absentSource = async () => `mysql://root@127.0.0.1:${await freePort()}`;

test("with its output on a full disk, a gateway stays up to say why it halted, and stops cleanly", async () => {
  const wrapper = ["sh", "-c", 'exec "$@" > /dev/full', "sh"];
  const gateway = await launchGateway({ "mysql-url": await absentSource(), "max-command-retries": 0 }, { wrapper });
  onTestFinished(() => gateway.destroy());
  expect(await gateway.halted()).toMatchObject({ reason: "command_retries_exhausted" });
  expect(await gateway.stop()).toBe(0);
});

test("a directory whose consumers cannot be listed is refused, and nothing is left running", async () => {
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-data-"));
  onTestFinished(() => rmSync(dataDir, { recursive: true }));
  writeFileSync(join(dataDir, "consumers"), "");
  const ended = await tailrace(["serve", "--mysql-url", await absentSource(), "--data-dir", dataDir, "--port", "0"]);
  expect(ended).toMatchObject({ code: 78, stderr: expect.stringContaining("data_dir_unusable") });
});
