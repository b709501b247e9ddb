import { afterAll, beforeAll, expect, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { describeStatus } from "../../src/cli/describe-state.ts";
import { tailrace } from "../support/command.ts";
import { changesOf, startGateway } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";

const [TOKEN, ADMIN, SECRET] = ["reader", "admin", "secret"].map((word) => word.repeat(8));

let mysql, gateway;
beforeAll(async () => {
  mysql = await startMysql();
  await mysql.newDatabase("shop");
  await mysql.sql("CREATE TABLE orders (id INT PRIMARY KEY, tenant INT, card TEXT)");
  gateway = await startGateway(mysql, { token: TOKEN, "admin-token": ADMIN, "jwt-secret": SECRET });
});
afterAll(() => Promise.all([gateway.destroy(), mysql.destroy()]));

const asAdmin = (...args: string[]) => tailrace(args, { TAILRACE_URL: gateway.url, TAILRACE_ADMIN_TOKEN: ADMIN });

test("status tells streaming from refused and from unreachable", async () => {
  const streaming = await tailrace(["status", "--url", `127.0.0.1:${gateway.port}/`, "--token", TOKEN]);
  expect(streaming).toMatchObject({ code: 0, stdout: expect.stringMatching(/^State +streaming/) });
  const refused = await tailrace(["status"], { TAILRACE_PORT: String(gateway.port) });
  expect(refused).toMatchObject({ code: 77, stderr: expect.stringContaining("--token") });
  expect(await tailrace(["status", "--port", String(await freePort())])).toMatchObject({ code: 69 });
});

test("status does not claim that a feed which is behind is moving, since MySQL may hang", async () => {
  const { body } = await gateway.request("GET", "/v1/status", { token: TOKEN });
  expect(describeStatus({ ...body, upToDate: false })).toMatch(/^State +streaming, but behind\n/);
});

test("token mints what the gateway honours", async () => {
  const scope = ["--tables", "shop.orders", "--columns", "tenant", "--where", '{"tenant":7}', "--expires-in", "5m"];
  const { stdout } = await tailrace(["token", ...scope], { TAILRACE_JWT_SECRET: SECRET });
  await mysql.sql("INSERT orders VALUES (1, 7, 'hidden'), (2, 8, 'hidden')");
  await gateway.caughtUp(mysql);
  const { body } = await gateway.request("GET", "/v1/changes?from=earliest", { token: stdout.trim() });
  expect(changesOf(body.messages).map(({ after }) => after)).toEqual([{ id: 1, tenant: 7 }]);
  const { exp, iat } = JSON.parse(Buffer.from(stdout.split(".")[1], "base64url").toString());
  expect(exp - iat).toBeCloseTo(300, -1);
});

test("resume says whether the feed halts again or streams", async () => {
  expect(await asAdmin("resume")).toMatchObject({ code: 0, stdout: expect.stringContaining("no halt") });
  await mysql.sql(`CREATE TABLE refunds (id INT PRIMARY KEY); SET binlog_format = STATEMENT;
    BEGIN; INSERT orders VALUE (3, 7, ''); INSERT refunds VALUE (3); COMMIT; SET binlog_format = ROW`);
  await gateway.halted();
  const halted = await asAdmin("status");
  expect(halted).toMatchObject({ code: 2, stdout: expect.stringContaining("without --accept-gap would halt") });
  expect(halted.stdout).toMatch(
    /A gap would skip: .*:\d+, with changes to shop.orders, shop.refunds and perhaps others/,
  );
  expect(JSON.parse((await asAdmin("status", "--json")).stdout)).toMatchObject({
    halt: { reason: "statement_logged" },
  });

  expect(await tailrace(["resume", "--url", gateway.url, "--token", TOKEN])).toMatchObject({ code: 77 });
  expect((await gateway.resume({ toNow: true })).status).toBe(400);
  expect(await asAdmin("resume")).toMatchObject({
    code: 2,
    stdout: expect.stringMatching(/again[^]*statement_logged/),
  });
  expect(await asAdmin("resume", "--accept-gap", "--halt-id", "an-earlier-one")).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("halt_changed"),
  });
  expect(await asAdmin("resume", "--accept-gap")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("streaming"),
  });
  expect((await asAdmin("status")).stdout).toMatch(
    /Gap .*statement_logged; skipped .*orders, shop.refunds and perhaps others/,
  );
});
