import { execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import { serve } from "../consumers/endpoint.ts";
import { useShop } from "../consumers/shop.ts";
import { openPage } from "./browser.ts";

const ROOT = fileURLToPath(new URL("../..", import.meta.url));
const token = "a-token-that-is-long-enough-to-be-taken";
const shop = useShop({ "admin-token": token, "allow-origin": "*" });

/** Only the client's own folder is served, so it can load nothing else. */
const serveClient = () =>
  serve(({ url = "" }, response) => {
    if (!url.endsWith(".js")) return response.end();
    const script = readFileSync(join(ROOT, "dist/src/client", basename(url)));
    return response.setHeader("content-type", "text/javascript").end(script);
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
      message.changes;
      if (message.type === "transaction") for (const change of message.changes) if (change.op === "update") change.before.id;
    }`,
  );
  const flags = ["--noEmit", "--strict", "--module", "nodenext", "--lib", "es2023,dom", "--listFiles", "main.mts"];
  const files = execFileSync(join(ROOT, "node_modules/.bin/tsc"), flags, { cwd: project, encoding: "utf8" });
  expect(files).toContain("client/subscribe.d.ts");
  expect(files).not.toContain("@types/node");
});
