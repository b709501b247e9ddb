import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { request as forward } from "node:http";
import { basename, join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../consumers/endpoint.ts";
import { useShop } from "../consumers/shop.ts";
import { ROOT, TSC } from "../manual/compile.ts";
import { openPage } from "./browser.ts";

const token = "a-token-that-is-long-enough-to-be-taken";
const shop = useShop({ "admin-token": token, "allow-origin": "*" });

/** Only the client's own folder is served, so it can load nothing else. */
const serveClient = () =>
  serve(({ url = "" }, response) => {
    if (!url.endsWith(".js")) return response.end();
    const script = readFileSync(join(ROOT, "dist/src/client", basename(url)));
    return response.setHeader("content-type", "text/javascript").end(script);
  });

/** Runs so many subscriptions in a page. `live` counts those that have been up to date. */
async function subscribeInPage(page, count: number, options: object) {
  await page.addScriptTag({
    type: "module",
    content: `import { subscribe } from "/index.js";
      Object.assign(globalThis, { live: new Set(), ids: [], warnings: [], errors: [] });
      for (let i = 0; i < ${count}; i++) {
        (async () => {
          for await (const message of subscribe({ ...${JSON.stringify(options)}, onWarning: (text) => warnings.push(text) })) {
            if (message.upToDate) live.add(i);
            for (const { key } of message.changes ?? []) ids.push(key.id);
            await globalThis.pause;
          }
        })().catch(({ code, status }) => errors.push([code, status]));
      }`,
  });
  return (expression: string) => () => page.evaluate(`globalThis.${expression}`);
}

test("twenty subscriptions on one page all go live, leave room for a fetch, and put no token in a URL", async () => {
  const page = await openPage(await serveClient());
  const urls: string[] = [];
  page.on("websocket", (socket) => urls.push(socket.url())).on("request", (request) => urls.push(request.url()));
  const read = await subscribeInPage(page, 20, { url: shop.gateway.url, token });
  await expect.poll(read("live?.size")).toBe(20);
  const [first] = await shop.write(1);
  await expect.poll(read("ids.length")).toBe(20);
  await shop.crash();
  const [second] = await shop.write(1);
  await expect.poll(read("ids")).toEqual([...Array(20).fill(first), ...Array(20).fill(second)]);
  expect(await read(`fetch("${shop.gateway.url}/livez").then(({ status }) => status)`)()).toBe(200);
  expect([await read("warnings")(), urls.join().includes(token)]).toEqual([[], false]);

  await subscribeInPage(page, 1, { url: shop.gateway.url, token: "wrong" });
  await expect.poll(read("errors")).toEqual([["unauthorized", 401]]);
});

test("a page whose loop falls far behind lets go of its socket, and misses nothing", async () => {
  const page = await openPage(await serveClient());
  const opened = page.waitForEvent("websocket");
  await page.evaluate("void (globalThis.pause = new Promise((resolve) => (globalThis.goOn = resolve)))");
  const read = await subscribeInPage(page, 1, { url: shop.gateway.url, token, from: await shop.now() });
  const closed = (await opened).waitForEvent("close", { timeout: 60_000 });
  const ids = await shop.write(12, { note: "x".repeat(1 << 20) });
  await closed;
  await read("goOn()")();
  await expect.poll(read("ids")).toEqual(ids);
});

test("behind a proxy that passes no WebSockets, twenty subscriptions still go live, and are told", async () => {
  const proxy = await serve(({ url, method, headers }, response) => {
    delete headers.upgrade;
    const upstream = forward(shop.gateway.url + url, { method, headers }, (answer) =>
      answer.on("error", () => {}).pipe(response.writeHead(answer.statusCode!, answer.headers)),
    );
    response.on("close", () => upstream.destroy());
    upstream.on("error", () => {}).end();
  });
  const read = await subscribeInPage(await openPage(await serveClient()), 20, { url: proxy, token });
  await expect.poll(read("live?.size")).toBe(20);
  const [id] = await shop.write(1);
  await expect.poll(read("ids")).toEqual(Array(20).fill(id));
  expect(await read(`fetch("${proxy}/livez").then(({ status }) => status)`)()).toBe(200);
  expect(await read("warnings")()).toEqual(Array(20).fill(expect.stringContaining("WebSockets do not reach")));
});

test("in Chromium, from another origin, it subscribes across a restart, drains, and throws typed errors", async () => {
  const consumer = await shop.newConsumer();
  const page = await openPage(await serveClient());
  const options = JSON.stringify({ url: shop.gateway.url, token });
  await page.addScriptTag({
    type: "module",
    content: `import { HaltedError, drain, joinParts, subscribe } from "/index.js";
      globalThis.ids = [];
      globalThis.drainAll = () => drain({ ...${options}, consumer: "${consumer.name}" }, () => {});
      try {
        for await (const message of joinParts(subscribe({ ...${options}, from: "${await shop.now()}" }))) {
          for (const { key } of message.changes ?? []) ids.push(key.id);
        }
      } catch (error) {
        globalThis.reason = error instanceof HaltedError ? error.reason : String(error);
      }`,
  });
  const read = (expression) => () => page.evaluate(`globalThis.${expression}`);

  const ids = await shop.write(2);
  await expect.poll(read("ids")).toEqual(ids);
  await shop.crash();
  ids.push(...(await shop.write(2)));
  await expect.poll(read("ids")).toEqual(ids);
  expect(await read("drainAll()")()).toMatchObject({ ended: "up_to_date", changes: 4 });
  await shop.halt();
  await expect.poll(read("reason")).toBe("statement_logged");
});

test("its types compile in a project without Node's, and narrow by type and op", () => {
  const project = join(shop.gateway.dataDir, "project");
  mkdirSync(join(project, "node_modules"), { recursive: true });
  symlinkSync(ROOT, join(project, "node_modules/tailrace"));
  writeFileSync(
    join(project, "main.mts"),
    `import { subscribe } from "tailrace/client";
    for await (const message of subscribe({ url: location.origin, fetch })) {
      // @ts-expect-error A checkpoint has none.
      message.changes.length;
      if (message.type === "transaction") for (const change of message.changes) if (change.op === "update") change.before.id;
    }`,
  );
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2023,dom", "--listFiles", "main.mts"];
  const files = execFileSync(process.execPath, [TSC, ...flags], { cwd: project, encoding: "utf8" });
  expect(files).toContain("client/subscribe.d.ts");
  expect(files).not.toContain("@types/node");
});
