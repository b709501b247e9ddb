import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { tailrace } from "../support/command.ts";
import { launchGateway } from "../support/gateway.ts";

/** An environment in which Node runs this first. */
const after = (code: string) => ({ NODE_OPTIONS: `--import=data:text/javascript,${encodeURIComponent(code)}` });

/** The lock's addon knows Alpine by this file, and then looks for a build that it lacks. */
const ALPINE = after(`import fs from "node:fs";
  const { existsSync } = fs;
  fs.existsSync = (path) => path === "/etc/alpine-release" || existsSync(path);`);

const mysqlUrl = `mysql://nobody@127.0.0.1:${await freePort()}`;

function serve(env, dataDir = mkdtempSync(join(tmpdir(), "tailrace-data-"))) {
  onTestFinished(() => rmSync(dataDir, { recursive: true, force: true, maxRetries: 3 }));
  return tailrace(["serve", "--mysql-url", mysqlUrl, "--data-dir", dataDir, "--port", "0"], env);
}
const refusal = (cause: RegExp) => ({ code: 78, stderr: expect.stringMatching(cause) });

test.runIf(process.platform === "linux")(
  "on Alpine the lock holds against any other Linux, and kill -9 frees it",
  async () => {
    const gateway = await launchGateway({ "mysql-url": mysqlUrl }, { env: ALPINE });
    onTestFinished(() => gateway.destroy());
    const locked = refusal(/data_dir_locked/);
    expect(await Promise.all([serve(ALPINE, gateway.dataDir), serve({}, gateway.dataDir)])).toMatchObject([
      locked,
      locked,
    ]);

    await gateway.stop("SIGKILL");
    await gateway.start({}, { env: {} });
    expect(await serve(ALPINE, gateway.dataDir)).toMatchObject(locked);
    await gateway.stop();
  },
);

test.runIf(process.platform === "linux")("a gateway with no way to lock does not start", async () => {
  expect(await serve({ ...ALPINE, PATH: "" })).toMatchObject(refusal(/data_dir_unusable.*flock/));
});

test("another system, and a Node that lacks what is needed, are refused by name", async () => {
  const freebsd = after(`Object.defineProperty(process, "platform", { value: "freebsd" })`);
  const oldNode = after(`import zlib from "node:zlib"; delete zlib.crc32`);
  expect(await Promise.all([serve(freebsd), serve(oldNode)])).toMatchObject([
    refusal(/unsupported_platform.*Linux and macOS.*freebsd/),
    refusal(/unsupported_platform.*Node 20\.19/),
  ]);
});
