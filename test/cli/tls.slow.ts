import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { copyFileSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { connect } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { WebSocket } from "ws";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { start, tailrace } from "../support/command.ts";
import { CLI, until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";

const directory = mkdtempSync(join(tmpdir(), "tailrace-tls-"));
const at = (name) => join(directory, name);
const settings = ["--env-file", at("tailrace.env")];
let mysql, port, gateway;

function issue(name, extra = "") {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=${name} -keyout ${name}.key -out ${name}.pem`;
  execFileSync("openssl", `${request} ${extra}`.trim().split(" "), { cwd: directory, stdio: "ignore" });
}

beforeAll(async () => {
  issue("ca");
  issue("other");
  issue("feed", "-CA ca.pem -CAkey ca.key -addext subjectAltName=DNS:localhost -addext basicConstraints=CA:FALSE");
  [mysql, port] = await Promise.all([startMysql(), freePort()]);
  const variables = {
    MYSQL_URL: mysql.url,
    PORT: port,
    DATA_DIR: at("data"),
    TLS_CERT: at("feed.pem"),
    TLS_KEY: at("feed.key"),
  };
  writeFileSync(
    settings[1],
    Object.entries(variables)
      .map(([name, value]) => `TAILRACE_${name}=${value}\n`)
      .join(""),
  );
  gateway = start(process.execPath, [CLI, "serve", ...settings]);
  await until(async () => (await tailrace(["status", ...settings])).code === 0);
});
afterAll(async () => {
  gateway?.child.kill("SIGKILL");
  await Promise.all([gateway?.ended, mysql?.destroy()]);
  rmSync(directory, { recursive: true });
});

test("the commands reach the gateway with its own settings, though its certificate is for another name", async () => {
  await mysql.sql("CREATE DATABASE shop; CREATE TABLE shop.orders (id INT PRIMARY KEY)");
  expect(await tailrace(["consumers", "create", "billing", ...settings])).toMatchObject({ code: 0 });
  expect(await tailrace(["tail", "--from", "earliest", "--until-up-to-date", ...settings])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('"table":"orders"'),
  });
});

test("an authority is trusted for the certificate's name only, and nothing else is trusted", async () => {
  const status = (url, ...trusted) =>
    tailrace(["status", "--url", url, ...trusted.flatMap((name) => ["--tls-cert", at(name)])]);
  const refused = (cause) => ({ code: 69, stderr: expect.stringMatching(`${cause} .* --tls-cert`) });
  expect(
    await Promise.all([
      status(`localhost:${port}`, "ca.pem"),
      status(`127.0.0.1:${port}`, "ca.pem"),
      status(`localhost:${port}`, "other.pem"),
      status(`http://localhost:${port}`),
    ]),
  ).toMatchObject([{ code: 0 }, refused("not trusted"), refused("not trusted"), refused("Nothing answers")]);
});

test("a WebSocket is served over TLS", async () => {
  const socket = new WebSocket(`wss://localhost:${port}/v1/ws`, { ca: readFileSync(at("ca.pem")) });
  const [message] = await once(socket, "message");
  socket.terminate();
  expect(JSON.parse(message).type).toBe("checkpoint");
});

test.each([
  [["--tls-key", at("other.key")], "not the key of"],
  [["--tls-cert", at("feed.key")], "not a certificate"],
  [["--tls-key", at("feed.pem")], "not a private key"],
])("refuses the wrong file (%#)", async (flags, cause) => {
  expect(await tailrace(["serve", ...settings, ...flags])).toMatchObject({
    code: 78,
    stderr: expect.stringContaining(cause),
  });
});

test("a renewed certificate is taken up once its key is there too", async () => {
  copyFileSync(at("other.pem"), at("feed.pem"));
  await until(() => gateway.output.stdout.includes("old certificate stays"));
  copyFileSync(at("other.key"), at("feed.key"));
  await until(() => gateway.output.stdout.includes("renewed"));
  expect(await tailrace(["status", ...settings])).toMatchObject({ code: 0 });
});

test("a connection that never shakes hands does not hold up a shutdown", async () => {
  const silent = connect(port, "127.0.0.1").on("error", () => {});
  await once(silent, "connect");
  gateway.child.kill("SIGTERM");
  expect(await gateway.ended).toMatchObject({ code: 0 });
});
