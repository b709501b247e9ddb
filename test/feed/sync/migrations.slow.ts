import { join } from "node:path";
import knex from "knex";
import { expect, onTestFinished, test } from "vitest";
import { start } from "../../support/command.ts";
import { findProgram } from "../../support/programs.ts";
import { launch, sharedShop } from "../../support/rig.ts";
import { Copy, WAYS, assertEqualsSelect, keep } from "./copy.ts";

const mysql = sharedShop();

/** A new schema, and a copy of it in each way. */
async function newShop() {
  const schema = await mysql.newDatabase();
  const gateway = await launch(mysql.url);
  await gateway.streaming();
  const keepers = WAYS.map((way) => keep(new Copy(way), "ws", gateway, { tables: `${schema}.*` }));
  onTestFinished(() => keepers.forEach(({ close }) => close()));
  /** Gives what the copies were told. */
  const compare = async () => {
    for (const keeper of keepers) await assertEqualsSelect(await keeper.pass(), mysql, schema);
    return keepers.flatMap(({ copy }) => copy.news());
  };
  await compare();
  return { schema, compare };
}

const MIGRATIONS = {
  async create(db) {
    await db.schema.createTable("users", (table) => [
      table.increments(),
      table.string("name"),
      table.timestamps(true, true),
    ]);
    await db.schema.createTable("posts", (table) => {
      table.increments();
      table.integer("user_id").unsigned().references("users.id").onDelete("CASCADE");
      table.integer("score");
    });
    await db("users").insert([{ name: "ann" }, { name: "bo" }]);
    await db("posts").insert([1, 2, 2].map((id) => ({ user_id: id, score: id })));
  },
  index: (db) => db.schema.alterTable("posts", (table) => table.index("score")),
  async backfill(db) {
    await db.schema.alterTable("users", (table) => table.boolean("active").notNullable().defaultTo(true));
    await db("users").update({ active: false }).where({ name: "bo" });
  },
  reshape: (db) => db.schema.alterTable("posts", (table) => table.decimal("score", 9, 2).alter()),
  renameColumn: (db) => db.schema.alterTable("users", (table) => table.renameColumn("name", "handle")),
  cascade: (db) => db("users").delete().where({ active: false }),
  renameTable: (db) => db.schema.renameTable("posts", "articles"),
  drop: (db) => db.schema.dropTable("articles"),
};

test("copies follow knex's migrations", async () => {
  const { schema, compare } = await newShop();
  const db = knex({
    client: "mysql2",
    connection: { socketPath: join(mysql.server.directory, "socket"), user: "root", database: schema },
  });
  onTestFinished(() => db.destroy());
  const migrationSource = {
    getMigrations: async () => Object.keys(MIGRATIONS),
    getMigrationName: (name: string) => name,
    getMigration: async (name: string) => ({ up: MIGRATIONS[name], down: async () => {} }),
  };
  const told = {};
  for (const name of Object.keys(MIGRATIONS)) {
    await db.migrate.up({ migrationSource });
    told[name] = [...new Set(await compare())];
  }
  expect(told).toMatchObject({ index: [], backfill: ["reload users", "reloaded users"], drop: ["drop articles"] });
});

test("pt-online-schema-change, under writes, is a reload and never a drop", async () => {
  const { schema, compare } = await newShop();
  await mysql.sql(`CREATE TABLE orders (id INT PRIMARY KEY AUTO_INCREMENT, n INT);
    INSERT INTO orders (n) SELECT ORDINAL_POSITION FROM information_schema.COLUMNS LIMIT 3000`);
  await compare();
  const options = ["--alter=ADD state INT DEFAULT 7", "--execute", "--no-version-check", "--recursion-method=none"];
  const target = `S=${join(mysql.server.directory, "socket")},u=root,D=${schema},t=orders`;
  const migration = start(findProgram("pt-online-schema-change"), [
    ...options,
    "--chunk-size=300",
    "--sleep=0.1",
    target,
  ]).ended;
  const state = { hasEnded: false };
  void migration.finally(() => (state.hasEnded = true));
  for (let n = 0; !state.hasEnded; n++) {
    await mysql
      .sql("UPDATE orders SET n = n + 1 WHERE id = ?; INSERT INTO orders (n) VALUES (?); DO SLEEP(0.01)", [n, n])
      .catch((error) => expect(error.code).toBe("ER_LOCK_DEADLOCK"));
  }
  expect(await migration).toMatchObject({ code: 0 });
  const told = await compare();
  expect(told).toContain("reloaded orders");
  expect(told).not.toContain("drop orders");
});
