import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import supertest from "supertest";
import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../../../src/cli/demo/throwaway-mysql.ts";
import { openPage } from "../../client/browser.ts";
import { until } from "../../support/gateway.ts";
import { findProgram } from "../../support/programs.ts";
import { TRANSPORTS } from "../../support/subscriber.ts";
import { follow, useStage } from "./stage.ts";

const token = "reader-token";
const stage = useStage({ token });
const directory = mkdtempSync(join(tmpdir(), "tailrace-nginx-"));
const proxy = { url: "" };
let nginx;

beforeAll(async () => {
  const port = await freePort();
  proxy.url = `http://127.0.0.1:${port}`;
  const site = readFileSync(new URL("../../../deploy/nginx.conf", import.meta.url), "utf8")
    .replace("127.0.0.1:8787", `127.0.0.1:${stage.gateway.port}`)
    .replace("listen 8080", `listen 127.0.0.1:${port}`)
    .replaceAll("/var/log/nginx", directory);
  const scratch = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((name) => `${name}_temp_path ${name};`);
  writeFileSync(
    join(directory, "nginx.conf"),
    `daemon off; master_process off; pid nginx.pid; events {} http { ${scratch.join(" ")}\n${site} }`,
  );
  nginx = spawn(findProgram("nginx"), ["-p", directory, "-c", "nginx.conf", "-e", "stderr"], { stdio: "inherit" });
  await until(() =>
    fetch(`${proxy.url}/health`).then(
      ({ ok }) => ok,
      () => false,
    ),
  );
  await stage.run("CREATE TABLE t (id SERIAL, note MEDIUMTEXT)");
});
afterAll(async () => {
  if (nginx?.exitCode === null) await Promise.all([once(nginx, "close"), nginx.kill("SIGKILL")]);
  rmSync(directory, { recursive: true });
});

test.each(TRANSPORTS)("over %s each commit comes through nginx at once, small or large", async (transport) => {
  const subscriber = follow(transport, proxy, { token });
  await subscriber.opened();
  for (const [i, length] of [1, 3_000_000, 1].entries()) {
    await stage.run("INSERT INTO t (note) VALUES (REPEAT('x', ?))", [length]);
    await until(() => subscriber.changes[i]);
    expect(subscriber.changes[i].after.note).toHaveLength(length);
  }
});

test("the gateway knows its own origin behind nginx, and takes a long filter", async () => {
  const where = JSON.stringify({ id: Array.from({ length: 1000 }, (_, i) => 1e12 + i) });
  const get = (origin) => supertest(proxy.url).get("/v1/changes").query({ token, where }).set({ origin });
  await get(proxy.url).expect(200);
  await get("https://example.com").expect(403);
});

test("a browser's EventSource, of this origin or another, outlives a restart of the gateway and misses nothing", async () => {
  const elsewhere = proxy.url.replace("127.0.0.1", "localhost");
  const page = await openPage(`${elsewhere}/livez`);
  await stage.gateway.stop();
  await stage.gateway.start({ "allow-origin": elsewhere });
  await page.evaluate(`
    window.sources = ${JSON.stringify([elsewhere, proxy.url])}.map((url) => {
      const seen = { notes: [], errors: 0, messages: 0 };
      const source = new EventSource(url + "/v1/sse?token=${token}");
      source.onerror = () => seen.errors++;
      source.onmessage = ({ data }) => {
        seen.messages++;
        seen.notes.push(...(JSON.parse(data).changes ?? []).map(({ after }) => after.note));
      };
      return seen;
    })`);
  await page.waitForFunction("sources.every(({ messages }) => messages > 0)");

  await stage.gateway.stop("SIGKILL");
  await stage.mysql.sql("INSERT INTO t (note) VALUES ('while down')");
  await page.waitForFunction("sources.every(({ errors }) => errors >= 3)");
  await stage.gateway.start();
  await stage.run("INSERT INTO t (note) VALUES ('after')");
  await page.waitForFunction("sources.every(({ notes }) => notes.includes('after'))");
  const notes = ["while down", "after"];
  expect(await page.evaluate("sources")).toMatchObject([{ notes }, { notes }]);
});

test("a shutdown reaches the subscribers, and nginx logs no token", async () => {
  const [socket, events] = [follow("ws", proxy, { token }), follow("sse", proxy, { token })];
  await Promise.all([socket.opened(), events.opened()]);
  await stage.gateway.stop();
  expect([await socket.ends(), await events.ends()]).toEqual([1012, 200]);
  await supertest(proxy.url).get("/v1/sse").query({ token }).expect(502);
  const logs = () => ["tailrace.log", "tailrace-error.log"].map((name) => readFileSync(join(directory, name))).join();
  await expect.poll(logs).toContain('"GET /v1/sse" 502');
  expect(logs()).not.toContain(token);
});
