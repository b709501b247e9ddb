import Database from "libsql";
import { keepCopy, stringifyJson, type Write } from "tailrace/client";
import type { Tables } from "./tables.ts";

const { TAILRACE_URL: url = "http://127.0.0.1:8787", TAILRACE_TOKEN: token, COPY = "shop.db" } = process.env;
const db = new Database(COPY);
db.exec(`PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS position (checkpoint TEXT);
  CREATE TABLE IF NOT EXISTS orders (id INTEGER PRIMARY KEY, status TEXT, total TEXT, items TEXT)`);
const run = (sql: string, ...values: unknown[]) => db.prepare(sql).run(values);
const checkpoint = () => db.prepare("SELECT checkpoint FROM position").pluck().all().join("");
const commit = db.transaction((writes: Write<Pick<Tables, "shop.orders">>[], reached: string) => {
  for (const { op, key, row } of writes) {
    if (row) run("REPLACE INTO orders VALUES (?, ?, ?, ?)", row.id, row.status, row.total, stringifyJson(row.items));
    else if (op === "delete") run("DELETE FROM orders WHERE id = ?", key.id);
    else if (op === "reload" || op === "drop") run("DELETE FROM orders");
  }
  run("REPLACE INTO position (rowid, checkpoint) VALUES (1, ?)", reached);
});
await keepCopy({ url, token, tables: ["shop.orders"], store: { checkpoint, commit } }).done;
