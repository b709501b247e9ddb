import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { until } from "../support/gateway.ts";
import { failing, newSecret, ok, startHook } from "./hook.ts";
import { idsOf, useShop } from "./shop.ts";

const shop = useShop();

const hook = (answer?, settings?) => startHook(shop.newConsumer, answer, settings);

test("pages arrive signed, in order, one at a time, within maxBytes, and never empty", async () => {
  let [open, mostOpen] = [0, 0];
  const endpoint = await hook(
    (response) => {
      mostOpen = Math.max(mostOpen, ++open);
      setTimeout(() => response.writeHead(204).end(() => open--), 5);
    },
    { webhook: { maxBytes: 1500 } },
  );
  await shop.write(3, { table: "other" });
  const ids = await shop.write(40);
  await shop.write(3, { table: "other" });
  await endpoint.settled();
  expect(idsOf(endpoint.posts.flatMap(({ page }) => page.messages))).toEqual(ids);
  expect(endpoint.posts.filter(({ page, body }) => page.messages.length === 0 || body.length > 1500)).toEqual([]);
  expect(mostOpen).toBe(1);
  expect((await endpoint.consumer.pull()).body.message).toContain("go to its webhook");
});

test("a retry repeats the body and the id, across new changes and kill -9", async () => {
  const endpoint = await hook(failing);
  const ids = await shop.write(1);
  await until(() => endpoint.posts.length >= 2);
  expect(await endpoint.error()).toBe("The endpoint answered 503.");
  ids.push(...(await shop.write(2)));
  await shop.gateway.stop("SIGKILL");
  const tries = endpoint.posts.length;
  endpoint.answer = ok;
  await shop.gateway.start();
  await endpoint.settled();

  expect(new Set(endpoint.posts.slice(0, tries + 1).map(({ id, body }) => id + body)).size).toBe(1);
  expect(endpoint.ids()).toEqual(ids);
  expect(await endpoint.error()).toBeUndefined();

  endpoint.posts.length = 0;
  await shop.crash();
  const later = await shop.write(1);
  await expect.poll(endpoint.ids).toEqual(later);
});

test("endpoints that are down, silent or redirecting affect only themselves, and their errors show", async () => {
  const redirecting = await hook((response) => response.writeHead(307, { location: "/elsewhere" }).end());
  const silent = await hook(() => {}, { webhook: { timeoutMs: 100 } });
  const stuck = await hook(() => {});
  const down = await hook(ok, { webhook: { url: `http://127.0.0.1:${await freePort()}/` } });
  const healthy = await hook();
  const ids = [...(await shop.write(2)), ...(await shop.write(2))];
  await expect.poll(healthy.ids).toEqual(ids);
  await expect.poll(redirecting.error).toBe("The endpoint answered 307. Redirects are not followed.");
  await expect.poll(silent.error).toBe("The endpoint did not answer within 100 ms.");
  await expect.poll(down.error).toContain("ECONNREFUSED");
  expect(redirecting.posts.map(({ url }) => url)).not.toContain("/elsewhere");
  expect(stuck.posts).toHaveLength(1);

  const shown = [await shop.gateway.get("/v1/status"), await silent.consumer.put(silent.settings())];
  expect(shown[1].body.webhook).toBe(silent.origin);
  expect(JSON.stringify(shown) + shop.gateway.output).not.toMatch(/whsec_|in-the-url/);
  expect(await shop.gateway.stop()).toBe(0);
  await shop.gateway.start();
});

test("a 2xx acknowledges whatever its body does", async () => {
  const endless = await hook((response) => {
    const more = () => response.write(Buffer.alloc(1 << 20));
    response.on("drain", more);
    more();
  });
  const unfinished = await hook((response) => response.flushHeaders());
  const ids = await shop.write(3);
  for (const endpoint of [endless, unfinished]) {
    await endpoint.settled();
    expect(idsOf(endpoint.posts.flatMap(({ page }) => page.messages))).toEqual(ids);
  }
});

test("a new secret signs the page that was waiting, and a seek drops it", async () => {
  const endpoint = await hook(() => {});
  await shop.write(1);
  await until(() => endpoint.posts.length === 1);
  endpoint.secret = newSecret();
  await endpoint.consumer.put(endpoint.settings());
  await until(() => endpoint.posts.length === 2);
  expect(endpoint.posts[1]).toEqual(endpoint.posts[0]);

  await endpoint.consumer.seek("now");
  Object.assign(endpoint, { answer: ok, posts: [] });
  const ids = await shop.write(1);
  await expect.poll(endpoint.ids).toEqual(ids);
});

test("a filter that widens under a waiting page skips nothing", async () => {
  const endpoint = await hook(failing);
  const ids = [...(await shop.write(1)), ...(await shop.write(1, { table: "other" })), ...(await shop.write(1))];
  await until(() => endpoint.posts.length > 0);
  await endpoint.consumer.put({ ...endpoint.settings(), tables: "shop.orders,shop.other" });
  endpoint.answer = ok;
  await endpoint.settled();
  expect(idsOf(endpoint.posts.at(-1).page.messages)).toEqual(ids);
});

test("Retry-After is waited out, also across a restart, and a PUT ends the wait", async () => {
  const times: number[] = [];
  const endpoint = await hook((response) => {
    const retryAfter = times.push(Date.now()) === 1 ? "1" : new Date(Date.now() + 3_600_000).toUTCString();
    response.writeHead(429, { "retry-after": retryAfter }).end();
  });
  await shop.write(1);
  await until(async () => (await endpoint.consumer.get()).lastError?.attempts === 2);
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(1000);
  await shop.crash();
  await shop.gateway.streaming();
  expect(times).toHaveLength(2);
  endpoint.answer = ok;
  await endpoint.consumer.put(endpoint.settings());
  await endpoint.settled();
});

test("after a 410 nothing is posted or skipped until a PUT", async () => {
  const endpoint = await hook((response) => response.writeHead(410).end(), { maxAttempts: 1 });
  const ids = await shop.write(1);
  await expect.poll(endpoint.error).toContain("answered 410");
  ids.push(...(await shop.write(1)));
  await shop.crash();
  await shop.gateway.streaming();
  expect(endpoint.posts).toHaveLength(1);
  endpoint.answer = ok;
  await endpoint.consumer.put(endpoint.settings());
  await expect.poll(endpoint.ids).toEqual(ids);
});

test("headers, and a login with a %, are sent and never shown", async () => {
  const endpoint = await hook();
  const headers = { "X-Api-Key": " s3cret-key\n", "User-Agent": "mine" };
  const url = endpoint.origin.replace("//", "//me:100%s3cret%40@");
  const shown = await endpoint.consumer.put(endpoint.settings({ url, headers }));
  await shop.write(1);
  await endpoint.settled();
  const authorization = `Basic ${btoa("me:100%s3cret@")}`;
  expect(endpoint.headers).toMatchObject({ "x-api-key": "s3cret-key", "user-agent": "mine", authorization });

  const wrong = [{ "Webhook-Id": "1" }, { "a: s3cret": "" }, { a: "s3cret\r\nb: c" }, { a: "1", A: "2" }, ["s3cret"]];
  const refused = await Promise.all(wrong.map((given) => endpoint.consumer.put(endpoint.settings({ headers: given }))));
  for (const { body } of refused) expect(body.message).toMatch(/^webhook\.headers/);
  expect(JSON.stringify([shown, refused, await shop.gateway.get("/v1/status")]) + shop.gateway.output).not.toContain(
    "s3cret",
  );
});

test("without its webhook, a consumer is pulled from where delivery stopped", async () => {
  const endpoint = await hook(failing);
  const ids = await shop.write(2);
  await until(() => endpoint.posts.length > 0);
  await endpoint.consumer.put({ tables: "shop.orders" });
  expect(idsOf((await endpoint.consumer.page()).messages)).toEqual(ids);
});

test("an https endpoint gets pages only once its certificate is trusted", async () => {
  const [key, cert] = ["key.pem", "cert.pem"].map((name) => join(shop.gateway.dataDir, name));
  const request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
  execFileSync("openssl", [...request.split(" "), "-keyout", key, "-out", cert], { stdio: "ignore" });
  const server = createServer({ key: readFileSync(key), cert: readFileSync(cert) }, (_, response) => ok(response));
  const port = await freePort();
  onTestFinished(() => server.close().closeAllConnections());
  server.listen(port, "127.0.0.1");
  const endpoint = await hook(ok, { webhook: { url: `https://127.0.0.1:${port}/` } });
  await shop.write(1);
  await expect.poll(endpoint.error).toContain("SELF_SIGNED_CERT");
  await shop.gateway.stop();
  await shop.gateway.start({}, { env: { NODE_EXTRA_CA_CERTS: cert } });
  await expect.poll(endpoint.consumer.get).toMatchObject({ lagBytes: 0, lastError: null });
});

test("an error that a new filter runs into is posted, though it has the code of the last", async () => {
  const endpoint = await hook(ok, { where: { absent: 1 } });
  const errors = () => endpoint.messages().map(({ message }) => /column (\w+)/.exec(message)?.[1]);
  await shop.write(1);
  await expect.poll(errors).toEqual(["absent"]);
  await endpoint.consumer.put({ ...endpoint.settings(), where: { misspelt: 1 } });
  await expect.poll(errors, { timeout: 10_000 }).toEqual(["absent", "misspelt"]);
});

test("a halt and a gap are each posted once, also across a restart", async () => {
  const endpoint = await hook();
  const kinds = () => endpoint.messages().map(({ type, code }) => code ?? type);
  await shop.write(1);
  await shop.halt();
  await expect.poll(kinds).toEqual(["transaction", "halted"]);
  await shop.crash();
  await shop.acceptGap();
  await expect.poll(kinds).toEqual(["transaction", "halted", "data_gap"]);
  await shop.crash();
  await expect.poll(endpoint.error).toContain("data_gap");

  await shop.write(1);
  await endpoint.consumer.seek(endpoint.messages().at(-1).resumeFrom);
  await expect.poll(kinds).toEqual(["transaction", "halted", "data_gap", "transaction"]);
});
