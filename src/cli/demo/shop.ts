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

/** A small shop whose orders are placed, paid, shipped and in the end deleted. */
export class Shop {
  readonly #connection: Connection;

  private constructor(connection: Connection) {
    this.#connection = connection;
  }

  static async open(port: number): Promise<Shop> {
    const connection = await createConnection({ host: "127.0.0.1", port, user: "root", multipleStatements: true });
    // The next query fails with the same error.
    connection.on("error", () => {});
    await connection.query(SCHEMA, [CUSTOMERS.map((name, index) => [tenantOf(index + 1), name]), PRODUCTS]);
    return new Shop(connection);
  }

  /** Commits a few transactions a second until the signal. */
  async trade(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const order = await this.#placeOrder();
      const followUps: [string, number][] = [
        ["UPDATE orders SET status = 'paid' WHERE id = ?", order - 1],
        ["UPDATE orders SET status = 'shipped' WHERE id = ?", order - 3],
        ["DELETE FROM orders WHERE id = ?", order - KEPT_ORDERS],
      ];
      for (const [sql, id] of followUps) {
        await sleep(randomInt(50, 400));
        await this.#connection.query(sql, [id]);
      }
    }
  }

  async #placeOrder(): Promise<number> {
    const [product, quantity] = [randomInt(PRODUCTS.length) + 1, randomInt(3) + 1];
    const customer = randomInt(CUSTOMERS.length) + 1;
    const connection = this.#connection;
    await connection.beginTransaction();
    const [{ insertId }] = await connection.query<ResultSetHeader>(
      `INSERT INTO orders (tenant, customer_id, total, items)
       SELECT ?, ?, price * ?, JSON_ARRAY(JSON_OBJECT('product', name, 'quantity', ?)) FROM products WHERE id = ?`,
      [tenantOf(customer), customer, quantity, quantity, product],
    );
    await connection.query("UPDATE products SET stock = IF(stock < 5, 50, stock) - ? WHERE id = ?", [
      quantity,
      product,
    ]);
    await connection.commit();
    return insertId;
  }
}
