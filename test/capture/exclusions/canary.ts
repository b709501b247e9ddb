import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { changesOf } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";
import type { Mysql } from "../../support/mysql.ts";
import { launch } from "../../support/rig.ts";

/** Every excluded value holds it, and nothing else does. */
export const CANARY = "c4n4ry";

/** The files under a directory that hold the canary. */
export const filesWithCanary = (directory: string) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => join(entry.parentPath, entry.name))
    .filter(holdsCanary);

/** A running gateway may remove a file at any moment. */
function holdsCanary(path: string) {
  try {
    return readFileSync(path).includes(CANARY);
  } catch (error: any) {
    if (error.code === "ENOENT") return false;
    throw error;
  }
}

/** A schema of its own with a table `users`, which becomes the session's default. */
export async function newUsers(mysql: Mysql) {
  const schema = await mysql.newDatabase();
  await mysql.sql("CREATE TABLE users (id INT PRIMARY KEY, Password_Hash VARCHAR(80), name VARCHAR(20))");
  return {
    schema,
    secret: `${schema}.users.password_hash`,
    insert: (id: number, table = "users") => mysql.sql("INSERT INTO ?? VALUES (?, ?, 'ann')", [table, id, CANARY + id]),
    launch: (flags = {}, url = mysql.url) => launch(url, { capture: `${schema}.*`, ...flags }),
  };
}

/** Once the gateway has caught up: the table and the newer image of each row change. */
export async function rowsOf(gateway: Gateway, mysql: Mysql, parameters = {}) {
  await gateway.caughtUp(mysql);
  const changes = changesOf((await gateway.drain(parameters)).messages);
  return changes.filter(({ key }) => key !== undefined).map(({ table, before, after }) => [table, after ?? before]);
}

export const ann = (id: number, table = "users") => [table, { id, name: "ann" }];

export async function restart(gateway: Gateway, flags = {}) {
  await gateway.stop();
  await gateway.start(flags);
}
