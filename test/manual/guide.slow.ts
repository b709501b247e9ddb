import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { findMysqld } from "../../src/cli/demo/find-mysqld.ts";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { start } from "../support/command.ts";
import { CLI, until } from "../support/gateway.ts";
import { findProgram } from "../support/programs.ts";
import { ROOT } from "./compile.ts";
import { read } from "./pages.ts";

// The SQLite copy is examples/sqlite-copy.ts, which shop-examples.slow.ts runs.

const PAGE = read("docs/guide.md");
// Within the package, so that its own name resolves.
const scratch = mkdtempSync(join(ROOT, ".compiled-"));
const demos = [];
let demo;

beforeAll(async () => {
  demo = await startDemo();
});
afterAll(async () => {
  await Promise.all(demos.map(({ child, ended }) => (child.kill(), ended)));
  rmSync(scratch, { recursive: true });
});

async function startDemo(env = {}) {
  const port = String(await freePort());
  const running = start(process.execPath, [CLI, "demo", "--port", port], { env });
  demos.push(running);
  await until(() => running.output.stdout.includes("Ctrl-C"));
  const PATH = [dirname(await findMysqld()), process.env.PATH].join(delimiter);
  const MYSQL_PORT = /-P (\d+)/.exec(running.output.stdout)![1];
  return { ...env, PATH, MYSQL_PORT, TAILRACE_URL: `http://127.0.0.1:${port}`, PORT: await freePort() };
}

function blocksUnder(heading: string, language: string) {
  const section = PAGE.split(/^## /m).find((text) => text.startsWith(`${heading}\n`))!;
  return Array.from(section.matchAll(new RegExp(`\`\`\`${language}\n([^]*?)\`\`\``, "g")), ([, block]) => block);
}

function shell(script: string, env = demo) {
  const local = script.replaceAll("npx tailrace", `node '${CLI}'`).replaceAll(":3000", `:${env.PORT}`);
  const running = start("sh", ["-ec", local], { env, cwd: ROOT, detached: true });
  onTestFinished(() => {
    if (running.child.exitCode === null) process.kill(-running.child.pid!, "SIGKILL");
  });
  return running;
}

function startSample(heading: string, env = demo) {
  const file = join(scratch, "try.ts");
  writeFileSync(file, blocksUnder(heading, "ts")[0].replaceAll("http://127.0.0.1:8787", env.TAILRACE_URL));
  return shell(`node --import tsx '${file}'`, env);
}

async function outputOf({ ended }) {
  const { code, stdout, stderr } = await ended;
  expect(code, stderr).toBe(0);
  return stdout;
}

test("the search index begins with the rows that exist, and follows a delete", async () => {
  await outputOf(shell(blocksUnder("Keep a search index", "sh")[0]));
  expect(await outputOf(startSample("Keep a search index"))).toMatch(/^clear\nput 1 Enamel mug\n/);
  await outputOf(
    shell(`mysql -h 127.0.0.1 -P $MYSQL_PORT -u root shop -e "
      INSERT INTO products (id, name, price) VALUES (9, 'Sieve', 4); DELETE FROM products WHERE id = 9"
      curl -sf -X POST $TAILRACE_URL/v1/barrier`),
  );
  const later = await outputOf(startSample("Keep a search index"));
  expect(later).toMatch(/put 9 Sieve\n[^]*remove 9\n/);
  expect(later).not.toContain("clear");
});

test("a tenant's page has that tenant's orders only", async () => {
  const [, TAILRACE_JWT_SECRET] = /SECRET=(.+)/.exec(blocksUnder("Give each tenant a live page", "sh")[0])!;
  const { output } = startSample("Give each tenant a live page", await startDemo({ TAILRACE_JWT_SECRET }));
  await expect.poll(() => output.stdout).toContain("shipped, tenant 1");
  expect(output.stdout).not.toContain("tenant 2");
});

test("the webhook hears of new orders", async () => {
  const { output } = shell(blocksUnder("Call a webhook", "sh")[0]);
  await expect.poll(() => output.stdout).toMatch(/New order \d/);
});

test("the cron function bills paid orders", async () => {
  await outputOf(shell(blocksUnder("Run a cron function", "sh")[0]));
  await expect.poll(() => outputOf(startSample("Run a cron function"))).toMatch(/Bill \d+\.\d\d for order \d/);
});

test("an event that its own transaction deleted is published", async () => {
  await outputOf(shell(blocksUnder("Publish events from an outbox", "sh")[0]));
  await expect
    .poll(() => outputOf(startSample("Publish events from an outbox")))
    .toMatch(/^publish [\da-f-]{36} price\.changed \{ price: '8\.50', product: 1 \}\n$/);
});

test("a plain migration and an online one each reload the table", async () => {
  findProgram("pt-online-schema-change");
  const [follow, alter, alterOnline] = blocksUnder("Migrate a table", "sh");
  const { output } = shell(follow);
  await expect.poll(() => output.stdout).toContain('"reloaded"');
  await outputOf(shell(alter));
  await expect.poll(() => output.stdout).toContain('"email":null');
  await outputOf(shell(alterOnline));
  await expect.poll(() => output.stdout).toContain('"phone":null');
  expect(output.stdout).not.toContain('"drop"');
});
