import { execFileSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import type { ServerResponse } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { until } from "../support/gateway.ts";
import { serve } from "./endpoint.ts";
import { idsOf, useShop } from "./shop.ts";

const shop = useShop();

const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;
const ok = (response: ServerResponse) => response.end();
const failing = (response: ServerResponse) => response.writeHead(503).end();

/** A consumer, and the endpoint that it posts to. */
async function hook(answer: (response: ServerResponse) => unknown = ok, { webhook = {}, ...filter }: any = {}) {
  const endpoint = { answer, secret: newSecret(), posts: [] as any[] };
  const origin = await serve(async (request, response) => {
    const [body, { headers, url }] = [await text(request).catch(() => ""), request];
    if (!request.complete) return;
    const page = new Webhook(endpoint.secret).verify(body, headers as any);
    endpoint.posts.push({ id: headers["webhook-id"], body, page, url });
    endpoint.answer(response);
  });
  const settings = (changed = {}) => ({
    tables: "shop.orders",
    ...filter,
    webhook: { url: `${origin}/hook?key=in-the-url`, secret: endpoint.secret, ...webhook, ...changed },
  });
  const consumer = await shop.newConsumer(settings());
  onTestFinished(() => consumer.remove().then(() => {}));
  const messages = () => [...new Map(endpoint.posts.map(({ id, page }) => [id, page.messages])).values()].flat();
  return Object.assign(endpoint, {
    origin,
    consumer,
    settings,
    messages,
    ids: () => idsOf(messages()),
    error: async () => (await consumer.get()).lastError?.message,
    settled: () => until(async () => (await consumer.get()).lagBytes === 0),
  });
}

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
