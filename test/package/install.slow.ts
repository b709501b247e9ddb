import { cpSync, existsSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { VERSION } from "../../src/model/package.ts";
import { TSC } from "../manual/compile.ts";
import { start } from "../support/command.ts";
import { until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";

/** EXTRA_NODES lists more `node` binaries, separated as in PATH. Each installs with the npm beside it. */
const NODES = [process.execPath, ...(process.env.EXTRA_NODES ?? "").split(delimiter).filter(Boolean)];

const SUBSCRIBER = `
import { subscribe } from "tailrace/client";
for await (const message of subscribe({ url: URL_OF_GATEWAY, from: "earliest" })) {
  // @ts-expect-error: the types are real, and only some messages have changes.
  void (() => message.changes.length);
  if (message.type !== "transaction") continue;
  console.log(JSON.stringify(message.changes));
  break;
}`;
const HOST = `
import { ConfigError, startGateway } from "tailrace";
// @ts-expect-error: the types are real, and know the settings.
await startGateway({ prot: 1 }).catch((error) => console.log(error instanceof ConfigError && error.code));`;

const COPY = `
import { keepCopy } from "tailrace/client";
import type { Tables } from "./tables.js";
const copy = keepCopy<Tables>({ url: URL_OF_GATEWAY, tables: "shop.teas" });
await copy.ready();
console.log(copy.rows("shop.teas").map(({ id }) => id.toFixed(1)).join());
await copy.close();`;
const PLUGIN = `
import { fastify } from "fastify";
import tailrace from "tailrace/fastify";
const app = fastify();
await app.register(tailrace, { prefix: "/feed", mysqlUrl: process.argv[2], dataDir: "plugin-data" });
await app.tailrace.ready();
console.log((await app.inject("/feed/health")).statusCode);
await app.close();`;
const COLLECTION = `
import { createCollection } from "@tanstack/db";
import { tailraceCollectionOptions } from "tailrace/tanstack";
const options = { url: URL_OF_GATEWAY, table: "shop.teas" };
const teas = createCollection(tailraceCollectionOptions<{ id: number }>({ ...options, getKey: ({ id }) => id }));
await teas.preload();
console.log(teas.size, teas.utils.status().state);
await teas.cleanup();`;

const scratch = mkdtempSync(join(tmpdir(), "tailrace-package-"));
const repository = join(scratch, "repository");
let mysql;

/** A user's shell with this Node, and with nothing that `npm run` has set. */
function shellOf(node: string, cwd: string) {
  const inherited = Object.keys(process.env).filter((name) =>
    /^npm_(?!config_(?:registry|cache|userconfig))/.test(name),
  );
  const path = process.env.PATH!.split(delimiter).filter((directory) => !directory.includes("node_modules"));
  const env = {
    ...Object.fromEntries(inherited.map((name) => [name, undefined])),
    PATH: [dirname(node), ...path].join(delimiter),
  };
  const launch = (program: string, ...args: string[]) => start(program, args, { cwd, env });
  async function run(program: string, ...args: string[]) {
    const ended = await launch(program, ...args).ended;
    expect(ended.code, `${program} ${args.join(" ")}\n${ended.stdout}${ended.stderr}`).toBe(0);
    return ended;
  }
  return { launch, run };
}

/** Commits the working tree to a repository of its own, and packs that with nothing run before. */
beforeAll(async () => {
  const { stdout } = await shellOf(process.execPath, ".").run("git", "ls-files", "-coz", "--exclude-standard");
  for (const file of stdout.split("\0").filter(existsSync)) cpSync(file, join(repository, file));
  const { run } = shellOf(process.execPath, repository);
  await run(
    "sh",
    "-c",
    "git init -q && git add . && git -c user.name=Test -c user.email=test@localhost commit -qm Test",
  );
  await run("npm", "pack", "--pack-destination", scratch);
  mysql = await startMysql();
  await mysql.newDatabase("shop");
  await mysql.sql("CREATE TABLE teas (id INT PRIMARY KEY); INSERT teas VALUES (7)");
  await mysql.sql("CREATE TABLE orders (note VARCHAR(9) CHARSET sjis); SET binlog_transaction_compression = ON");
});
afterAll(async () => {
  await mysql?.destroy();
  rmSync(scratch, { recursive: true, force: true });
});

describe.for(NODES)("with %s", (node) => {
  test.for([
    ["the tarball", join(scratch, `tailrace-${VERSION}.tgz`)],
    ["a git URL", `git+file://${repository}`],
  ])("installed from %s, it streams, serves its pages and has types", async ([, source]) => {
    const project = mkdtempSync(join(scratch, "project-"));
    const { launch, run } = shellOf(node, project);
    writeFileSync(join(project, "package.json"), '{ "type": "module" }');
    const { stderr } = await run("npm", "install", "--no-audit", "--no-fund", source);
    expect(stderr).not.toContain("EBADENGINE");

    const [bin, port] = [join(project, "node_modules/.bin/tailrace"), await freePort()];
    const url = `http://127.0.0.1:${port}`;
    expect((await run(bin, "--version")).stdout).toBe(`${VERSION}\n`);
    const gateway = launch(bin, "serve", "--mysql-url", mysql.url, "--port", String(port));
    onTestFinished(() => void gateway.child.kill("SIGKILL"));
    await until(() => gateway.output.stdout.includes("Streaming") || gateway.output.stderr);
    expect(gateway.output.stderr).toBe("");
    // This needs the code pages and the zstd decoder.
    await mysql.sql("INSERT orders VALUE (REPEAT('茶', 9))");

    const assets = readdirSync("src/console").filter((name) => /\.(?:ts|css|svg)$/.test(name));
    const pages = ["", "docs", "docs/static/swagger-ui-bundle.js", "metrics"];
    for (const page of [...pages, ...assets.map((name) => `assets/console/${name.replace(/ts$/, "js")}`)]) {
      const response = await fetch(`${url}/${page}`);
      expect([page, response.status, (await response.text()).length > 0]).toEqual([page, 200, true]);
    }

    const tables = (await run(bin, "types", "--url", url)).stdout;
    const programs = { subscriber: SUBSCRIBER, host: HOST, copy: COPY, plugin: PLUGIN, collection: COLLECTION, tables };
    for (const [name, text] of Object.entries(programs)) {
      writeFileSync(join(project, `${name}.ts`), text.replace("URL_OF_GATEWAY", JSON.stringify(url)));
    }
    const compile = [node, TSC, "--strict", "--module", "nodenext", "--target", "es2023"] as const;
    await run(...compile, "subscriber.ts", "copy.ts");
    await run(
      ...compile,
      "host.ts",
      "plugin.ts",
      "--types",
      "node",
      "--typeRoots",
      fileURLToPath(new URL("..", import.meta.resolve("@types/node/package.json"))),
    );
    expect(JSON.parse((await run(node, "subscriber.js")).stdout)).toMatchObject([{ after: { note: "茶".repeat(9) } }]);
    expect((await run(node, "host.js")).stdout).toBe("unknown_option\n");
    expect((await run(node, "copy.js")).stdout).toBe("7.0\n");
    expect((await run(node, "plugin.js", mysql.url)).stdout).toBe("200\n");

    // It is an optional peer, so only those who want it have it.
    expect(existsSync(join(project, "node_modules/@tanstack"))).toBe(false);
    await run("npm", "install", "--no-audit", "--no-fund", "@tanstack/db");
    await run(...compile, "collection.ts", "--skipLibCheck");
    expect((await run(node, "collection.js")).stdout).toBe("1 live\n");

    gateway.child.kill("SIGTERM");
    expect(await gateway.ended).toMatchObject({ code: 0, stderr: "" });
  });
});
