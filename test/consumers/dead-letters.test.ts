import { readdirSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { tailrace } from "../support/command.ts";
import { until } from "../support/gateway.ts";
import { ok, startHook } from "./hook.ts";
import { idsOf, useShop } from "./shop.ts";

const shop = useShop();

const isPoisoned = (page) => JSON.stringify(page).includes("poison");
const refusingPoison = (response, page) => response.writeHead(isPoisoned(page) ? 422 : 200).end();
const poison = (count = 1) => shop.write(count, { note: "poison" });
const lettersOf = async (consumer) => (await consumer.letters()).deadLetters;

/** Pulls to the end, gives back each page with poison, and gives the ids of the others. */
async function handleAll(consumer) {
  const handled: number[] = [];
  for (let page; (page = await consumer.page()).lease;) {
    if (isPoisoned(page)) await consumer.nack(page, "No poison.");
    else await consumer.ack(page).then(() => handled.push(...idsOf(page.messages)));
  }
  return handled;
}

test("a nack frees the page at once and shows in the status, and by default nothing is skipped", async () => {
  const consumer = await shop.newConsumer();
  await shop.write(3);
  const first = await consumer.page();
  const { since } = (await consumer.nack(first, "It broke on row s3cret.")).body.lastError;
  expect((await consumer.nack(first)).body.lastError.attempts).toBe(1);
  expect((await consumer.ack(first)).body.code).toBe("lease_lost");
  for (let i = 0; i < 3; i++) {
    const page = await consumer.page();
    expect(page.messages).toEqual(first.messages);
    await consumer.nack(page, "Again, s3cret.");
  }
  await shop.crash();
  const { checkpoint } = first.messages[0];
  const lastError = { message: "Again, s3cret.", attempts: 4, since, checkpoint };
  expect(await consumer.get()).toMatchObject({ leased: false, deadLetters: 0, lastError });
  expect(shop.gateway.output).not.toContain("s3cret");
  expect((await consumer.ack(await consumer.page())).body.lastError).toBeNull();
});

test("a pulled poison is set aside alone, outlives a seek and kill -9, and can be retried or discarded", async () => {
  const consumer = await shop.newConsumer({ maxAttempts: 2 });
  const [before, bad, after] = [await shop.write(2), await poison(2), await shop.write(2)];
  expect(await handleAll(consumer)).toEqual([...before, ...after]);
  await consumer.seek("now");
  await shop.crash();
  const letters = await lettersOf(consumer);
  expect(letters.map(({ error, messages }) => [error, idsOf(messages)])).toEqual(bad.map((id) => ["No poison.", [id]]));
  const { next } = await consumer.letters("?limit=1");
  expect(await consumer.letters(`?after=${next}`)).toEqual({ deadLetters: [letters[1]] });

  const [{ id }, { id: other }] = letters;
  await consumer.retry(id);
  expect(await handleAll(consumer)).toEqual([]);
  expect(await lettersOf(consumer)).toMatchObject([{ id, retrying: false }, { id: other }]);

  const later = await shop.write(1);
  await consumer.retry(id);
  const page = await consumer.page();
  expect(page.messages).toEqual([{ ...letters[0].messages[0], deadLetter: id }]);
  await consumer.ack({ ...page.messages[0], lease: page.lease });
  expect([(await consumer.discard(other)).status, (await consumer.retry(id)).status]).toEqual([204, 404]);
  expect(await handleAll(consumer)).toEqual(later);
  expect(readdirSync(join(shop.gateway.dataDir, "consumers")).filter((file) => file.endsWith(".letter"))).toEqual([]);
});

test("a lapsed lease never counts, and a snapshot's page is never set aside", async () => {
  const lapsing = await shop.newConsumer({ maxAttempts: 1, leaseMs: 1 });
  await shop.write(1);
  const snapshot = await shop.newConsumer({ maxAttempts: 1, from: "snapshot", tables: "shop.orders" });
  for (let i = 0; i < 3; i++) {
    await until(async () => (await lapsing.page()).lease);
    expect((await snapshot.nack(await snapshot.page())).body.lastError.attempts).toBe(i + 1);
  }
  expect([await lettersOf(lapsing), await lettersOf(snapshot)]).toEqual([[], []]);
});

test("a poison that shares its page with a snapshot's rows is set aside without them", async () => {
  const tenant = 77;
  const rows = await shop.write(2, { tenant });
  const settings = { maxAttempts: 1, from: "snapshot", tables: "shop.orders", where: { tenant } };
  const consumer = await shop.newConsumer(settings);
  const [bad] = await shop.write(1, { tenant, note: "poison" });
  await shop.mysql.sql("DELETE FROM shop.orders WHERE id = ?", [bad]);
  const after = await shop.write(1, { tenant });
  const page = await consumer.page();
  expect([page.messages[0].type, isPoisoned(page)]).toEqual(["snapshot", true]);
  await consumer.nack(page);
  expect(new Set(await handleAll(consumer))).toEqual(new Set([...rows, ...after]));
  expect((await lettersOf(consumer)).map(({ messages }) => idsOf(messages))).toEqual([[bad], [bad]]);
});

test("a webhook's good changes are repeated at most once, and its poison is tried maxAttempts times alone", async () => {
  const start = await shop.now();
  const [before, [bad], after] = [await shop.write(3), await poison(), await shop.write(3)];
  const endpoint = await startHook(shop.newConsumer, refusingPoison, { from: start, maxAttempts: 2 });
  await endpoint.settled();
  const alone = [...before, bad, bad, ...after].map((id) => [id]);
  expect(endpoint.posts.map(({ page }) => idsOf(page.messages))).toEqual([[...before, bad, ...after], ...alone]);
  const [letter] = await lettersOf(endpoint.consumer);
  expect(letter.error).toBe("The endpoint answered 422.");

  endpoint.answer = ok;
  await endpoint.consumer.retry(letter.id);
  await expect.poll(endpoint.consumer.get).toMatchObject({ deadLetters: 0, lastError: null, lagBytes: 0 });
  expect(endpoint.posts.at(-1).page.messages).toEqual([{ ...letter.messages[0], deadLetter: letter.id }]);
});

test("an outage or a wrong login sets nothing aside", async () => {
  const answers = [401, 403, 404, 408, 429, 502, 503, 504].map(
    (status) => (response) => response.writeHead(status).end(),
  );
  const endpoints = await Promise.all(
    [...answers, (response) => response.destroy()].map((answer) =>
      startHook(shop.newConsumer, answer, { maxAttempts: 1 }),
    ),
  );
  await shop.write(1);
  for (const { consumer } of endpoints) {
    await until(async () => (await consumer.get()).lastError?.attempts >= 2);
    expect(await lettersOf(consumer)).toEqual([]);
  }
});

test("a transaction in parts is set aside whole, and retried within the page's limits", async () => {
  const consumer = await shop.newConsumer({ maxAttempts: 1 });
  const rows = [-1, -2, -3, -4].map((id) => [id, 1, id === -4 ? "poison" : "x".repeat(700_000)]);
  await shop.mysql.sql("INSERT INTO shop.other VALUES ?", [rows]);
  const after = await shop.write(1);
  expect(await handleAll(consumer)).toEqual(after);
  const [{ id, messages }] = await lettersOf(consumer);
  expect([messages.length > 1, idsOf(messages)]).toEqual([true, [-1, -2, -3, -4]]);

  await consumer.retry(id);
  for (const message of messages) {
    const page = await consumer.page({ maxBytes: 1000 });
    expect(page.messages).toEqual([{ ...message, deadLetter: id }]);
    await consumer.ack(page);
  }
  expect(await lettersOf(consumer)).toEqual([]);
});

test("at 100 dead letters the consumer stops, until one is discarded", async () => {
  const consumer = await shop.newConsumer({ maxAttempts: 1 });
  await poison(100);
  const after = await shop.write(1);
  expect(await handleAll(consumer)).toEqual([]);
  expect(await consumer.pull()).toMatchObject({ status: 409, body: { code: "consumer_stopped" } });
  expect((await consumer.get()).lastError.message).toContain("100 dead letters");
  expect((await shop.gateway.request("GET", "/metrics")).text).toContain(
    `dead_letters{consumer="${consumer.name}"} 100`,
  );
  await consumer.discard("7");
  expect(await handleAll(consumer)).toEqual(after);
});

test("the command's update drops no setting unless it is told to", async () => {
  const consumer = await shop.newConsumer({ tables: "shop.orders", where: { tenant: 1 }, leaseMs: 5000 });
  const update = (...args) => tailrace(["consumers", "update", consumer.name, ...args, "--url", shop.gateway.url]);
  const refused = await update("--max-attempts", "3", "--where", '{"tenant":2}');
  expect([refused.code, refused.stderr]).toEqual([78, expect.stringContaining("would drop --tables, --lease.")]);
  expect(await consumer.get()).toMatchObject({ tables: ["shop.orders"], where: { tenant: 1 } });
  await update("--replace", "--tables", "shop.other");
  await update("--tables", "shop.other", "--max-attempts", "3");
  const status = await consumer.get();
  expect([status.tables, status.where, status.maxAttempts]).toEqual([["shop.other"], undefined, 3]);
});

test("the command creates, lists, seeks and deletes consumers, and shows and retries dead letters", async () => {
  const run = (...args) => tailrace(["consumers", ...args, "--url", shop.gateway.url]);
  const endpoint = await startHook(shop.newConsumer, refusingPoison);
  const start = await shop.now();
  await endpoint.consumer.remove();
  const webhook = ["--webhook", endpoint.origin, "--webhook-header", "X-Key: a,b:c", "--max-attempts", "1"];
  endpoint.secret = /whsec_\S+/.exec((await run("create", "mail", "--tables", "shop.orders", ...webhook)).stdout)![0];
  await poison();
  await until(async () => (await shop.gateway.get("/v1/consumers/mail")).deadLetters === 1);
  expect(endpoint.headers).toMatchObject({ "x-key": "a,b:c" });
  const [list, letters, again, unknown, misspelt] = await Promise.all([
    run(),
    run("dead-letters", "mail"),
    run("create", "mail"),
    run("retry", "mail", "2"),
    run("seak", "mail", "now"),
  ]);
  expect(list.stdout).toMatch(/^mail +up to date; posts to .*; 1 dead letter$/m);
  expect(letters.stdout).toMatch(/^1 .* 1 change to shop.orders: The endpoint answered 422/);
  expect([again.code, unknown.code, misspelt.code]).toEqual([77, 77, 78]);
  expect(misspelt.stderr).toContain("Did you mean seek?");

  endpoint.answer = ok;
  await run("retry", "mail", "1");
  await until(() => endpoint.posts.length === 2);
  await run("seek", "mail", start);
  await until(() => endpoint.posts.length === 3);
  expect((await run("delete", "mail")).code).toBe(0);
  expect((await shop.gateway.get("/v1/consumers/mail")).code).toBe("not_found");
});
