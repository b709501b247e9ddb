import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { defaultOf } from "../../src/cli/settings.ts";
import { configSchema, flagOf } from "../../src/server/config/schema.ts";
import { METRICS } from "../../src/server/metrics/metrics.ts";
import { launchGateway } from "../support/gateway.ts";

// `npx vitest run test/manual/reference.test.ts -u` rewrites the files that these tests compare.

const code = (text?: string) => (text === undefined ? "" : `\`${text}\``);

/** Expects the page's table with these headings to have these rows. */
function expectTable(page: string, headings: string[], rows: string[][]) {
  const [head, ...body] = [headings, headings.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |\n`);
  const [before, after] = readFileSync(page, "utf8").split(head);
  const wanted = before + head + body.join("") + after.replace(/^(?:\|.*\n)*/, "");
  return expect(wanted).toMatchFileSnapshot(`../../${page}`);
}

test("openapi.yaml is what the routes declare, and /docs serves it with no token", async () => {
  const source = `mysql://root@127.0.0.1:${await freePort()}`;
  const gateway = await launchGateway({ "mysql-url": source, token: "reader".repeat(6) });
  onTestFinished(() => gateway.destroy());
  const { text } = await gateway.request("GET", "/docs/yaml", { token: null });
  await expect(text).toMatchFileSnapshot("../../openapi.yaml");

  const { paths, components } = parse(text);
  const parameters = Object.fromEntries(paths["/v1/changes"].get.parameters.map((one) => [one.name, one]));
  expect(parameters).toMatchObject({
    from: { required: false, schema: { type: "string" } },
    limit: { required: false, schema: { type: "integer", minimum: 1, default: 1000 } },
    ops: { schema: { type: "array", items: { enum: ["insert", "update", "delete"] } } },
    where: { content: { "application/json": { schema: { type: "object" } } } },
  });
  expect(paths["/v1/ws"].get.responses).toHaveProperty("101");
  for (const [, name] of text.matchAll(/#\/components\/schemas\/(\w+)/g))
    expect(components.schemas).toHaveProperty(name);
});

test("docs/configuration.md lists every flag", async () => {
  const rows = Object.entries(configSchema.shape).map(([key, schema]) => [
    code(flagOf(key)),
    code(defaultOf(schema)),
    schema.description!.replaceAll(/(?<![`\w])--[a-z-]+/g, code),
  ]);
  await expectTable("docs/configuration.md", ["Flag", "Default", "Meaning"], rows);
});

test("docs/operations.md lists every metric", async () => {
  const rows = Object.entries(METRICS).map(([name, { label, help }]) => [code(name), code(label), help]);
  await expectTable("docs/operations.md", ["Metric", "Label", "Meaning"], rows);
});
