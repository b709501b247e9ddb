import { mkdirSync, mkdtempSync, rmSync, symlinkSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { start } from "../support/command.ts";
import { CLI, changesOf, toQuery, until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import { read } from "./pages.ts";

const RUNBOOK = read("docs/operations.md") + read("docs/scaling.md");
const root = mkdtempSync(join(tmpdir(), "tailrace-runbook-"));
const token = "the-admin-token";
let mysql;
let nextId = 1;

beforeAll(async () => {
  mkdirSync(join(root, "bin"));
  symlinkSync(CLI, join(root, "bin", "tailrace"));
  mysql = await startMysql();
  await mysql.newDatabase("shop");
  await mysql.sql("CREATE TABLE orders (id INT PRIMARY KEY)");
});
afterAll(async () => {
  await mysql?.destroy();
  rmSync(root, { recursive: true });
});

function commandsUnder(heading: string) {
  const section = RUNBOOK.split(/^## /m).find((text) => text.startsWith(`${heading}\n`))!;
  return Array.from(section.matchAll(/```sh\n([^]*?)```/g), ([, script]) => script);
}

async function write() {
  await mysql.sql("INSERT INTO orders VALUES (?)", [nextId]);
  return nextId++;
}

/** An empty folder and a port. */
async function newMachine({ hasSettings = true } = {}) {
  const [cwd, port] = [mkdtempSync(join(root, "machine-")), await freePort()];
  const settings = `TAILRACE_MYSQL_URL=${mysql.url}\nTAILRACE_CAPTURE=shop.*\nTAILRACE_ADMIN_TOKEN=${token}\n`;
  if (hasSettings) writeFileSync(join(cwd, "tailrace.env"), settings);
  const PATH = [join(root, "bin"), process.env.PATH].join(delimiter);
  const shell = (script, env) =>
    start("sh", ["-ec", script], { cwd, detached: true, env: { PATH, TAILRACE_PORT: String(port), ...env } });
  const url = `http://127.0.0.1:${port}`;
  const page = (query): Promise<any> =>
    fetch(`${url}/v1/changes?${toQuery({ token, ...query })}`).then((response) => response.json());
  return {
    url,
    page,
    run: async (script, env = {}) => expect(await shell(script, env).ended).toMatchObject({ code: 0 }),
    /** Gives a function that kills it. */
    async serve(script = "tailrace serve --env-file tailrace.env", env = {}) {
      const { child, output, ended } = shell(script, env);
      const kill = async () => {
        if (child.exitCode === null && child.signalCode === null) process.kill(-child.pid!, "SIGKILL");
        await ended;
      };
      onTestFinished(kill);
      await until(async () => {
        if (child.exitCode !== null) throw new Error(output.stderr);
        return (await fetch(`${url}/health`).catch(() => undefined))?.ok;
      });
      return kill;
    },
    /** Waits until a request gives exactly these rows, and gives the page's checkpoint. */
    async serves(query, ids) {
      await expect
        .poll(async () => changesOf((await page(query)).messages ?? []).map(({ key }) => key.id))
        .toEqual(ids);
      return (await page(query)).checkpoint;
    },
  };
}

test("a backup brings back the log and the consumers", async () => {
  const env = { BACKUP: join(root, "backups", "monday") };
  const lost = await newMachine();
  const stop = await lost.serve();
  await lost.run("tailrace consumers create billing --env-file tailrace.env");
  const before = await write();
  await lost.serves({ from: "earliest" }, [before]);
  await stop();
  await lost.run(commandsUnder("Back up")[0], env);
  const kill = await lost.serve();
  const since = await write();
  const held = await lost.serves({ from: "earliest" }, [before, since]);
  await kill();
  const missed = await write();

  const replacement = await newMachine({ hasSettings: false });
  await replacement.serve(commandsUnder("A lost machine, with a backup")[0], env);
  await replacement.serves({ from: held }, [missed]);
  expect(changesOf((await replacement.page({ consumer: "billing" })).messages)).toHaveLength(3);
});

test("with no backup, a checkpoint or a time brings back what subscribers need", async () => {
  const lost = await newMachine();
  const kill = await lost.serve();
  const TIME = new Date().toISOString();
  const CHECKPOINT = await lost.serves({ from: "earliest" }, [await write()]);
  await kill();
  const missed = await write();

  const [fromCheckpoint, fromTime, createConsumer] = commandsUnder("A lost machine, with no backup");
  for (const script of [fromCheckpoint, fromTime]) {
    const replacement = await newMachine();
    await replacement.serve(script, { CHECKPOINT, TIME });
    await replacement.serves({ from: CHECKPOINT }, [missed]);
    await replacement.run(createConsumer, { CHECKPOINT });
    expect(changesOf((await replacement.page({ consumer: "billing" })).messages)).toMatchObject([
      { key: { id: missed } },
    ]);
  }
});

test("a second gateway serves all that the first does, under the same checkpoints", async () => {
  const [first, second] = [await newMachine(), await newMachine()];
  await first.serve();
  const ids = [await write(), await write()];
  await second.serve(commandsUnder("A second gateway")[0], { FIRST: first.url });
  ids.push(await write());
  expect(await second.serves({ from: "earliest" }, ids)).toBe(await first.serves({ from: "earliest" }, ids));
});
