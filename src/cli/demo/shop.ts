import { randomInt } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { createConnection } from "mysql2/promise";
import type { Connection, ResultSetHeader } from "mysql2/promise";

const CUSTOMERS = ["Ada", "Björn", "Chiamaka", "Dmitri", "Émilie", "Farid", "Grace", "陽菜"];
const PRODUCTS = [
  ["Enamel mug", "9.50"],
  ["Linen apron", "34.00"],
  ["Cast iron pan", "48.90"],
  ["Rye flour, 2 kg", "6.25"],
  ["Bread knife", "27.75"],
];
const KEPT_ORDERS = 40;

/** Tenants 1 and 2 each have half of the customers, and those customers' orders. */
const tenantOf = (customer: number): number => 2 - (customer % 2);

const SCHEMA = `
  CREATE DATABASE shop; USE shop;
  CREATE TABLE customers (id INT PRIMARY KEY AUTO_INCREMENT, tenant INT NOT NULL DEFAULT 1, name VARCHAR(80) NOT NULL);
  CREATE TABLE products (
    id INT PRIMARY KEY AUTO_INCREMENT, name VARCHAR(80) NOT NULL, price DECIMAL(8, 2) NOT NULL,
    stock INT NOT NULL DEFAULT 50);
  CREATE TABLE orders (
    id INT PRIMARY KEY AUTO_INCREMENT, tenant INT NOT NULL DEFAULT 1, customer_id INT NOT NULL,
    status ENUM('placed', 'paid', 'shipped') NOT NULL DEFAULT 'placed', gift BOOLEAN NOT NULL DEFAULT FALSE,
    total DECIMAL(10, 2) NOT NULL, items JSON NOT NULL, placed_at TIMESTAMP(3) NOT NULL DEFAULT NOW(3));
  INSERT INTO customers (tenant, name) VALUES ?;
  INSERT INTO products (name, price) VALUES ?;`;

const RETRY_MS = 1000;

async function withConnection(port: number, work: (connection: Connection) => Promise<unknown>): Promise<void> {
  const connection = await createConnection({ host: "127.0.0.1", port, user: "root", multipleStatements: true });
  // The next query fails with the same error.
  connection.on("error", () => {});
  await work(connection).finally(() => connection.destroy());
}

/** Makes a small shop, whose orders are placed, paid, shipped and in the end deleted. */
export const openShop = (port: number): Promise<void> =>
  withConnection(port, (connection) =>
    connection.query(SCHEMA, [CUSTOMERS.map((name, index) => [tenantOf(index + 1), name]), PRODUCTS]),
  );

/** Commits a few transactions a second until the signal. People stop its MySQL and drop its tables to see what happens. */
export async function trade(port: number, signal: AbortSignal, say: (news: string) => void): Promise<never> {
  let isPaused = false;
  const work = async (connection: Connection): Promise<void> => {
    await connection.query("USE shop");
    while (!signal.aborted) {
      await followUp(connection, await placeOrder(connection));
      if (isPaused) say("The shop is trading again.");
      isPaused = false;
    }
  };
  for (; ; await sleep(RETRY_MS, undefined, { signal })) {
    await withConnection(port, work).catch((error: Error) => {
      if (!isPaused && !signal.aborted) say(`The shop has paused, and keeps trying: ${error.message}`);
      isPaused = true;
    });
  }
}

async function followUp(connection: Connection, order: number): Promise<void> {
  const followUps: [string, number][] = [
    ["UPDATE orders SET status = 'paid' WHERE id = ?", order - 1],
    ["UPDATE orders SET status = 'shipped' WHERE id = ?", order - 3],
    ["DELETE FROM orders WHERE id = ?", order - KEPT_ORDERS],
  ];
  for (const [sql, id] of followUps) {
    await sleep(randomInt(50, 400));
    await connection.query(sql, [id]);
  }
}

async function placeOrder(connection: Connection): Promise<number> {
  const [product, quantity] = [randomInt(PRODUCTS.length) + 1, randomInt(3) + 1];
  const customer = randomInt(CUSTOMERS.length) + 1;
  await connection.beginTransaction();
  const [{ insertId }] = await connection.query<ResultSetHeader>(
    `INSERT INTO orders (tenant, customer_id, total, items)
       SELECT ?, ?, price * ?, JSON_ARRAY(JSON_OBJECT('product', name, 'quantity', ?)) FROM products WHERE id = ?`,
    [tenantOf(customer), customer, quantity, quantity, product],
  );
  await connection.query("UPDATE products SET stock = IF(stock < 5, 50, stock) - ? WHERE id = ?", [quantity, product]);
  await connection.commit();
  return insertId;
}
