import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { textView } from "../../src/cli/tail-view.ts";
import { idsOf, useShop } from "../consumers/shop.ts";
import { start, tailrace } from "../support/command.ts";
import { CLI, until } from "../support/gateway.ts";

const TOKEN = "a-token-that-is-long-enough-to-be-taken";
const shop = useShop({ token: TOKEN, "admin-token": `admin-${TOKEN}` });

const environment = () => ({ TAILRACE_URL: shop.gateway.url, TAILRACE_TOKEN: TOKEN });
const tail = (...flags: string[]) => tailrace(["tail", "--until-up-to-date", ...flags], environment());
const messagesIn = (output: string) =>
  output
    .split("\n")
    .slice(0, -1)
    .map((line) => JSON.parse(line));

function follow(...flags: string[]) {
  const running = start(process.execPath, [CLI, "tail", ...flags], { env: environment() });
  onTestFinished(() => void running.child.kill("SIGKILL"));
  return running;
}

test("a pipe gets the gateway's messages as JSON Lines, filtered, with numbers untouched", async () => {
  const from = await shop.now();
  await shop.mysql.sql(`CREATE TABLE docs (id INT PRIMARY KEY, tenant INT, doc JSON, hidden INT);
    INSERT INTO docs VALUES (1, 7, '[18446744073709551615, 1.0]', 0), (2, 8, '1', 0); DELETE FROM docs`);
  await shop.write(1, { tenant: 7 });
  const filter = ["--tables=shop.docs", "--ops=insert", "--columns=doc", "--columns=tenant"];
  const wheres = ['--where={"tenant":7}', '--where={"hidden":0}'];
  const { code, stdout, stderr } = await tail("--from", from, ...filter, ...wheres);
  expect([code, stderr]).toEqual([0, ""]);
  expect(stdout).toContain('"after":{"id":1,"tenant":7,"doc":[18446744073709551615,1.0]}');
  const messages = messagesIn(stdout);
  expect(messages.flatMap(({ changes = [] }) => changes.map(({ op }) => op))).toEqual(["create", "insert"]);
  expect(messages.at(-1)).toMatchObject({ type: "checkpoint", upToDate: true });
});

test("warnings go to standard error", async () => {
  await shop.now();
  const { code, stderr } = await tail("--tables=shop.orders", "--changed=tennant");
  expect([code, stderr]).toEqual([
    0,
    expect.stringMatching(/^tailrace: warning: changed: .* Did you mean tenant\?\n$/),
  ]);
});

test("the text view has a line for each change, with exact numbers and nothing that a terminal would obey", async () => {
  const from = await shop.now();
  await shop.mysql.sql(
    `CREATE TABLE ?? (id INT PRIMARY KEY, note TEXT, doc JSON); INSERT INTO ?? VALUES (1, ?, '9007199254740993');
     UPDATE ?? SET note = 'plain'; RENAME TABLE ?? TO calm; DELETE FROM calm`,
    ["a\u001b[2J", "a\u001b[2J", "\u001b]0;x\u0007\u009b1m\u202e\n", "a\u001b[2J", "a\u001b[2J"],
  );
  await shop.now();
  const { stdout } = await tail("--from", from, "--format", "text");
  const note = String.raw`"\u001b]0;x\u0007\u009b1m\u202e\n"`;
  expect(stdout.split("\n").filter((line) => line.startsWith("  "))).toEqual([
    String.raw`  create   shop.a\u001b[2J`,
    String.raw`  insert   shop.a\u001b[2J  id=1 note=${note} doc=9007199254740993`,
    String.raw`  update   shop.a\u001b[2J  id=1  note: ${note} → "plain"`,
    String.raw`  rename   shop.a\u001b[2J → shop.calm`,
    `  delete   shop.calm  id=1 note="plain" doc=9007199254740993`,
  ]);
  expect(stdout).toMatch(/^-- up to date at \S+\n$/m);
});

test("the text view shortens a long value", () => {
  const changes = [{ op: "insert", schema: "a", table: "b", key: null, after: { text: '"\\1'.repeat(500_000) } }];
  const view = textView({ isTTY: false } as any)(JSON.stringify({ type: "snapshot", changes }));
  expect(view).toMatch(/^snapshot\n {2}insert {3}a\.b {2}text=.{200}… \(2500002 characters\)\n$/);
});

test("a checkpoint file resumes the output after a restart of either side", async () => {
  const flags = ["--from", await shop.now(), "--checkpoint-file", join(shop.gateway.dataDir, "position")];
  const { child, output, ended } = follow(...flags);
  const ids = await shop.write(2);
  await until(() => output.stdout.includes("transaction"));
  await shop.crash();
  ids.push(...(await shop.write(2)));
  await expect.poll(() => idsOf(messagesIn(output.stdout))).toEqual(ids);
  child.kill("SIGINT");
  expect((await ended).code).toBe(0);

  const later = await shop.write(2);
  expect(idsOf(messagesIn((await tail(...flags)).stdout))).toEqual(later);
});

test("an output that is not read holds back the feed and the checkpoint, and one that closes ends it quietly", async () => {
  const file = join(shop.gateway.dataDir, "stalled");
  const { child, ended } = follow("--checkpoint-file", file);
  await once(child.stdout, "data");
  child.stdout.pause();
  const atStart = await until(() => existsSync(file) && readFileSync(file, "utf8"));
  await shop.write(30, { note: "x".repeat(1 << 20) });
  await shop.gateway.reaches(({ subscribers }) => subscribers.slowest[0]?.lagBytes > 0);
  child.stdout.destroy();
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
  expect(readFileSync(file, "utf8")).toBe(atStart);
});

test("--consumer shows what is waiting, and leaves it there", async () => {
  const consumer = await shop.newConsumer();
  const ids = await shop.write(2);
  expect(idsOf(messagesIn((await tail("--consumer", consumer.name)).stdout))).toEqual(ids);
  expect(idsOf((await consumer.page()).messages)).toEqual(ids);
});

test("what is wrong is said in one line, with an exit code for its kind", async () => {
  const cases = [
    [["--where", "tenant=7"], 78, "--where: is not JSON"],
    [["--from", "yesterday"], 78, "checkpoint_invalid"],
    [["--checkpoint-file", join(shop.gateway.dataDir, "no/such/file")], 78, "--checkpoint-file"],
    [["--token", `wrong-${TOKEN}`], 77, "unauthorized"],
    [["--url", `127.0.0.1:${await freePort()}`], 69, "connection_failed"],
  ] as const;
  const results = await Promise.all(cases.map(([flags]) => tail(...flags)));
  expect(results).toEqual(cases.map(([, code, text]) => ({ code, stdout: "", stderr: expect.stringContaining(text) })));
});

test("a halt ends the output and the command", async () => {
  const from = await shop.now();
  await shop.halt();
  const { code, stdout, stderr } = await tail("--from", from);
  expect([code, messagesIn(stdout).at(-1)]).toEqual([
    2,
    { type: "halted", checkpoint: from, reason: "statement_logged" },
  ]);
  expect(stderr).toContain("statement_logged");
});
