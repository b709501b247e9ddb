import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { start } from "../support/command.ts";
import { CLI, until } from "../support/gateway.ts";
import { useBrowser } from "./browser.ts";

const open = useBrowser();
let demo, url;
beforeAll(async () => {
  url = `http://127.0.0.1:${await freePort()}`;
  demo = start(process.execPath, [CLI, "demo", "--port", new URL(url).port]);
  await until(() => demo.output.stdout.includes("Ctrl-C"));
});
afterAll(() => Promise.all([demo.ended, demo.child.kill()]));

const get = async (path: string) => (await fetch(url + path)).json();
const onDemo = async (sql: string) => {
  const port = Number(/-P (\d+)/.exec(demo.output.stdout)![1]);
  const connection = await createConnection({ host: "127.0.0.1", port, user: "root", multipleStatements: true });
  await connection.query(sql).finally(() => connection.destroy());
};

const setField = (block, name: string, text: string) =>
  block.locator(`[data-param-name=${name}] :is(input, textarea)`).fill(text);

/** Opens one operation of the reference, and presses "Try it out" and "Execute". */
async function tryOut(page, method: string, path: string, edit = async (_block) => {}) {
  const block = page.locator(`.opblock-${method}`).filter({ has: page.locator(`[data-path="${path}"]`) });
  await block.locator(".opblock-summary-control").click();
  await block.locator(".try-out__btn").click();
  await edit(block);
  await block.locator(".execute").click();
  const answer = block.locator(".live-responses-table .response");
  const status = Number.parseInt(await answer.locator(".response-col_status").textContent());
  const text = await answer.locator(".response-col_description").textContent();
  const width = await page.evaluate("document.documentElement.scrollWidth");
  await block.locator(".opblock-summary-control").click();
  return { status, text, width };
}

test("every operation of the reference works as it stands, on a phone, and streams come to an end", async () => {
  const page = await open(`${url}/docs`, { viewport: { width: 390, height: 800 } });
  const { paths } = await get("/docs/json");
  for (const path of Object.keys(paths)) {
    for (const method of Object.keys(paths[path])) {
      const { status, text, width } = await tryOut(page, method, path);
      expect({ path, isOk: status < 300 || text, width }).toEqual({ path, isOk: true, width: 390 });
      if (/ws|sse|changes/.test(path)) expect(text).toMatch(/"table": ?"orders"/);
    }
  }
  expect(paths["/v1/changes"].get.responses["4XX"].description).toContain("410 `data_gap`");
}, 120_000);

test("the example of an ack takes the lease that the reader has pulled, and never pulls a consumer of theirs", async () => {
  const page = await open(`${url}/docs`);
  const pulled = await tryOut(page, "get", "/v1/changes", async (block) => {
    const fields = { from: "", tables: "", where: "", consumer: "demo", waitMs: "5000" };
    for (const [name, text] of Object.entries(fields)) await setField(block, name, text);
  });
  const { checkpoint } = JSON.parse(/\{.*\}/s.exec(pulled.text)![0]);
  expect(await tryOut(page, "post", "/v1/consumers/{name}/ack")).toMatchObject({
    status: 200,
    text: expect.stringContaining(checkpoint),
  });

  await fetch(`${url}/v1/consumers/billing`, { method: "PUT", body: '{"from":"earliest"}' });
  const refused = await tryOut(page, "post", "/v1/consumers/{name}/nack", (block) =>
    setField(block, "name", "billing"),
  );
  expect(refused.status).toBeGreaterThanOrEqual(400);
  expect(await get("/v1/consumers/billing")).toMatchObject({ leased: false, lastError: null });
});

test("the reference shows only the beginning of a long page", async () => {
  await onDemo(`USE shop; CREATE TABLE bulk (id INT, note TEXT); INSERT bulk
    WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000) SELECT i, REPEAT('x', 3000) FROM n`);
  await until(async () => (await get("/v1/status")).totals.bytes > 3_000_000);
  const { text } = await tryOut(await open(`${url}/docs`), "get", "/v1/changes", async (block) => {
    await setField(block, "tables", "shop.bulk");
    await setField(block, "where", "");
    await setField(block, "limit", "1000");
  });
  expect(text).toContain("The answer goes on.");
  expect(text.length).toBeLessThan(110_000);
});

test.for([
  ["search-index.js", /changes, up_to_date\n\d+ changes, up_to_date/],
  ["cache-invalidator.js", /evict product:\d/],
  ["webhook-handler.js", /New order \d/],
])("%s runs on the demo by the steps in the README", async ([name, printed]) => {
  const readme = readFileSync(new URL("../../examples/README.md", import.meta.url), "utf8");
  const steps = [...readme.matchAll(/```sh\n([^`]+)```/g)].find(([block]) =>
    block.includes(`node examples/${name}`),
  )![1];
  const [PORT, scratch] = [await freePort(), mkdtempSync(join(tmpdir(), "example-"))];
  const script = steps.replaceAll("http://127.0.0.1:8787", url).replaceAll(":3000", `:${PORT}`);
  const env = { TAILRACE_URL: url, PORT, INDEX: join(scratch, "index.json") };
  const shell = start("sh", ["-ec", `${script}\nsleep 60`], { env, detached: true });
  onTestFinished(() => {
    process.kill(-shell.child.pid!, "SIGKILL");
    rmSync(scratch, { recursive: true });
  });
  await expect.poll(() => shell.output.stdout).toMatch(printed);
  expect(shell.output.stderr).toBe("");
});

test("the demo outlives its MySQL, and starts it again on Enter", async () => {
  await onDemo("SHUTDOWN");
  await until(() => demo.output.stdout.includes("Press Enter"));
  await expect.poll(() => get("/health")).toMatchObject({ state: "reconnecting" });
  const { totals } = await get("/v1/status");
  demo.child.stdin.write("\n");
  await until(async () => (await get("/v1/status")).totals.changes > totals.changes);
  demo.child.kill();
  expect(await demo.ended).toMatchObject({ code: 0, stderr: "" });
});
