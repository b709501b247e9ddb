// A cron job that keeps a search index of shop.products. It starts from the rows that exist, and each run
// goes on from the last. The gateway keeps the position. The JSON file stands in for a search service.
// examples/README.md has the steps to run it on the demo.
import { existsSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { drain } from "tailrace/client";

const { TAILRACE_URL: url = "http://127.0.0.1:8787", TAILRACE_TOKEN: token, INDEX = "index.json" } = process.env;

// Safe to repeat. It needs the admin token, so it may as well be a step of the deployment.
const created = await fetch(`${url}/v1/consumers/search`, {
  method: "PUT",
  headers: { authorization: `Bearer ${token}` },
  body: JSON.stringify({ sync: true, tables: ["shop.products"], columns: ["name"] }),
});
if (!created.ok) throw new Error(await created.text());

const result = await drain({ url, token, consumer: "search", deadline: Date.now() + 25_000 }, (messages) => {
  const index = new Map(existsSync(INDEX) ? JSON.parse(readFileSync(INDEX, "utf8")) : []);
  // Changes are applied by key, so a page that comes twice does no harm.
  for (const { op, key, after } of messages.flatMap(({ changes }) => changes)) {
    if (op === "insert" || op === "update") index.set(key.id, after.name.toLowerCase().split(/\s+/));
    else if (op === "delete") index.delete(key.id);
    else if (op === "reload" || op === "drop") index.clear();
  }
  writeFileSync(`${INDEX}.new`, JSON.stringify([...index]));
  renameSync(`${INDEX}.new`, INDEX);
});
console.log(`${result.changes} changes, ${result.ended}`);
