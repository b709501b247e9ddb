import { spawn } from "node:child_process";
import { once } from "node:events";
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { SignJWT } from "jose";
import { expect, it, onTestFinished } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { changesOf, until } from "../support/gateway.ts";
import { findProgram } from "../support/programs.ts";
import { useServers } from "./rig.ts";

const newFeed = useServers();
const SECRET = "a secret that is long enough to sign with";

/** A real nginx, with the configuration that docs/scaling.md gives. */
async function startNginx(upstreamPort: number) {
  const [port, directory] = [await freePort(), mkdtempSync(join(tmpdir(), "tailrace-nginx-"))];
  const [, documented] = /```nginx\n(.*?)```/s.exec(
    readFileSync(new URL("../../docs/scaling.md", import.meta.url), "utf8"),
  )!;
  const site = documented
    .replace("/var/cache/nginx/tailrace", `${directory}/cache`)
    .replace("listen 80;", `listen 127.0.0.1:${port};`)
    .replaceAll(/edge-\d:8787/g, `127.0.0.1:${upstreamPort}`);
  const temporary = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map((kind) => `${kind}_temp_path ${kind};`);
  const config = `daemon off; pid nginx.pid; events {} http { access_log off; ${temporary.join(" ")} ${site} }`;
  chmodSync(directory, 0o755);
  writeFileSync(join(directory, "nginx.conf"), config);
  const child = spawn(findProgram("nginx"), ["-p", directory, "-c", "nginx.conf", "-e", "stderr"], {
    stdio: "inherit",
  });
  onTestFinished(async () => {
    if (child.kill()) await once(child, "close");
    rmSync(directory, { recursive: true });
  });
  const url = `http://127.0.0.1:${port}`;
  await until(() => fetch(`${url}/livez`).catch(() => false));
  return url;
}

it("lets nginx collapse the readers of a full page, and never shares one across tokens", async () => {
  const { mysql, stream, insert, startPublisher, launchEdge } = await newFeed();
  const access = { token: "reader", "jwt-secret": SECRET };
  const [publisher, edge] = await Promise.all([startPublisher(access), launchEdge(access)]);
  const { checkpoint } = await publisher.streaming();
  for (let i = 0; i < 6; i++) await insert();
  await edge.caughtUp(mysql);
  const nginx = await startNginx(edge.port);
  const query = `/v1/changes?from=${checkpoint}&limit=2`;
  const get = async (path: string, token?: string) => {
    const response = await fetch(nginx + path, { headers: token ? { authorization: `Bearer ${token}` } : {} });
    const { status, headers } = response;
    return { status, headers, cache: headers.get("x-cache"), text: await response.text() };
  };

  const crowd = await Promise.all(Array.from({ length: 20 }, () => get(query, "reader")));
  expect(crowd.filter(({ cache }) => cache !== "HIT")).toHaveLength(1);
  await insert();
  await edge.caughtUp(mysql);
  const fresh = await Promise.all([publisher, edge].map((gateway) => gateway.request("GET", query)));
  expect(new Set([...crowd, ...fresh].map(({ text }) => text)).size).toBe(1);

  const scoped = await new SignJWT({ tables: [`${stream}.t`], where: { id: [2, 4, 6] } })
    .setProtectedHeader({ alg: "HS256" })
    .setExpirationTime("50s")
    .sign(Buffer.from(SECRET));
  for (const page of [await get(query, scoped), await get(`${query}&token=${scoped}`)]) {
    expect(changesOf(JSON.parse(page.text).messages).map(({ key }) => key.id)).toEqual([2, 4]);
    expect(Number(/max-age=(\d+)/.exec(page.headers.get("cache-control")!)![1])).toBeLessThanOrEqual(50);
  }
  expect([(await get(query)).status, (await get(query, "wrong")).status]).toEqual([401, 401]);

  for (const changing of [`from=${checkpoint}`, "from=earliest&limit=2"]) {
    await get(`/v1/changes?${changing}`, "reader");
    expect((await get(`/v1/changes?${changing}`, "reader")).cache).toBe("MISS");
  }
});
