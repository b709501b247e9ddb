import { execFileSync } from "node:child_process";
import { mkdtempSync, readdirSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { findMysqld } from "../../src/cli/demo/find-mysqld.ts";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { start } from "../support/command.ts";
import { CLI, until } from "../support/gateway.ts";
import { subscribe } from "../support/subscriber.ts";

/** A demo in a process group and a temporary directory of its own. */
async function startDemo([program, ...args]: string[], env = (_scratch: string) => ({})) {
  const scratch = mkdtempSync(join(tmpdir(), "demo-"));
  const port = await freePort();
  const demo = start(program, args, {
    detached: true,
    env: { TMPDIR: scratch, TAILRACE_PORT: String(port), MYSQLD: await findMysqld(), ...env(scratch) },
  });
  const group = demo.child.pid!;
  const processes = () =>
    execFileSync("ps", ["-A", "-o", "pgid=,stat=,args="], { encoding: "utf8" })
      .split("\n")
      .filter((line) => new RegExp(`^\\s*${group} +[^Z ]`).test(line));
  onTestFinished(() => {
    if (processes().length > 0) process.kill(-group, "SIGKILL");
    rmSync(scratch, { recursive: true, force: true, maxRetries: 3 });
  });
  const directories = () => readdirSync(scratch).filter((name) => name.startsWith("tailrace-"));
  return { ...demo, scratch, group, url: `http://127.0.0.1:${port}`, processes, directories };
}

test("streams the shop on TAILRACE_PORT, and a SIGTERM to npm leaves nothing", async () => {
  const demo = await startDemo(["npm", "run", "demo", "--ignore-scripts"]);
  await until(() => demo.output.stdout.includes(`curl -N '${demo.url}/v1/sse'`));
  const subscriber = subscribe("sse", demo, { tables: "shop.orders", ops: "update" });
  await subscriber.receives(({ changes }) => changes?.[0].after.status === "paid");

  demo.child.kill("SIGTERM");
  await demo.ended;
  expect([demo.processes(), demo.directories()]).toEqual([[], []]);
});

test("with only a JWT secret, the command that it prints mints its own token", async () => {
  const secret = { TAILRACE_JWT_SECRET: "secret".repeat(6) };
  const demo = await startDemo([process.execPath, CLI, "demo"], () => secret);
  await until(() => demo.output.stdout.includes("with a --token too"));
  const command = /curl .*snapshot.*orders'/.exec(demo.output.stdout)![0].replace("npx tailrace", `node '${CLI}'`);
  const { stdout } = await start("sh", ["-c", `${command} | grep -m 1 -o '"type":"[a-z]*"'`], { env: secret }).ended;
  expect(stdout).toMatch(/^"type":"(snapshot|checkpoint)"/);
  demo.child.kill("SIGTERM");
  await demo.ended;
});

test("Ctrl-C while MySQL starts leaves nothing", async () => {
  const demo = await startDemo([process.execPath, CLI, "demo"]);
  await until(() => demo.processes().some((line) => line.includes("--bind-address")));
  process.kill(-demo.group, "SIGINT");
  expect(await demo.ended).toMatchObject({ code: 0, stderr: "" });
  expect([demo.processes(), demo.directories()]).toEqual([[], []]);
});

test("a SIGTERM while MySQL is first initialised leaves nothing", async () => {
  const demo = await startDemo([process.execPath, CLI, "demo"], (scratch) => ({ XDG_CACHE_HOME: scratch }));
  await until(() => demo.processes().some((line) => line.includes("--initialize")));
  demo.child.kill("SIGTERM");
  expect(await demo.ended).toMatchObject({ code: 0, stderr: "" });
  expect([demo.processes(), readdirSync(join(demo.scratch, "tailrace"))]).toEqual([[], []]);
});
