import { afterAll, beforeAll, expect, test } from "vitest";
import { changesOf, startGateway, until } from "../support/gateway.ts";
import { startMysql } from "../support/mysql.ts";
import type { Mysql } from "../support/mysql.ts";
import { outline } from "./recording.ts";

const NATIVE_KEYS = "--loose-innodb-native-foreign-keys=ON";
const NOTICES = { "cascade-store-size": 0 };

let primary: Mysql;
let replica: Mysql;
beforeAll(async () => {
  [primary, replica] = await Promise.all([startMysql([NATIVE_KEYS]), startMysql([NATIVE_KEYS, "--server-id=2"])]);
  await replica.sql(`CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${primary.port},
    SOURCE_USER = 'root', SOURCE_AUTO_POSITION = 1, GET_SOURCE_PUBLIC_KEY = 1; START REPLICA`);
});
afterAll(() => Promise.all([primary.destroy(), replica.destroy()]));

async function write(sql: string) {
  await primary.sql(sql);
  const executed = await primary.executed();
  await until(() => replica.value(`GTID_SUBSET('${executed}', @@global.gtid_executed)`).then(Number));
}

async function newShop() {
  const home = await primary.newDatabase();
  await write(`CREATE TABLE cart (id INT PRIMARY KEY, note TEXT);
    CREATE TABLE line (id INT PRIMARY KEY, cart INT, CONSTRAINT own FOREIGN KEY (cart) REFERENCES cart (id) ON DELETE CASCADE);
    INSERT INTO cart VALUES (1, ''), (2, ''); INSERT INTO line VALUES (1, 1), (2, 2)`);
  return home;
}

async function linesAfter(gateway, home: string) {
  await gateway.caughtUp(replica);
  return outline(changesOf((await gateway.drain({})).messages), home);
}

test("a replica's rows give a notice, though its table maps flag no parent", async () => {
  const home = await newShop();
  const gateway = await startGateway(replica, NOTICES);
  await write("DELETE FROM cart WHERE id = 1");
  expect(await linesAfter(gateway, home)).toEqual(["delete cart 1", "cascade line"]);
  await gateway.destroy();
});

test("so they do for an account that cannot see the child, and a grant ends that", async () => {
  const home = await newShop();
  await write(
    `CREATE USER blind; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO blind; GRANT SELECT ON cart TO blind`,
  );
  const gateway = await startGateway({ url: `mysql://blind@127.0.0.1:${replica.port}` }, NOTICES);
  await write("UPDATE cart SET note = 'x' WHERE id = 1; DELETE FROM cart WHERE id = 1");
  expect(await linesAfter(gateway, home)).toEqual(["update cart 1", "delete cart 1", "cascade null"]);
  await write("GRANT SELECT ON *.* TO blind; DELETE FROM cart");
  expect((await linesAfter(gateway, home)).slice(3)).toEqual(["delete cart 2", "cascade line"]);
  await gateway.destroy();
});

test("a key that is dropped while the gateway is stopped gives a notice, in case one was put off until then", async () => {
  const home = await newShop();
  const gateway = await startGateway(replica, NOTICES);
  await gateway.stop("SIGKILL");
  await write("ALTER TABLE line DROP FOREIGN KEY own");
  await gateway.start();
  expect(await linesAfter(gateway, home)).toEqual(["alter line", "cascade line"]);
  await gateway.destroy();
});
