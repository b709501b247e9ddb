import { SignJWT } from "jose";
import { startGateway, until } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { openPausable } from "./pausable.ts";

const SECRET = "a-signing-secret-of-32-characters";
const [ROUNDS, CONNECTING_AT_ONCE] = [10, 50];
/** The rows of this tenant are more than a socket holds. */
const BULK = { tenant: -1, rows: 40, bytes: 200_000 };

/**
 * Gives each tenant a token and a stream. A tenth stop reading while all get their rows, and a tenth of those also
 * follow a tenant whose rows overflow their sockets. Then they read on.
 */
export async function serveTenants(count: number, measure: (pid: number) => number = () => 0) {
  const mysql = await startMysql();
  await mysql.newDatabase("shop");
  await mysql.sql("CREATE TABLE orders (id INT PRIMARY KEY, tenant INT, note MEDIUMTEXT)");
  const gateway = await startGateway(mysql, {
    token: "reader",
    "jwt-secret": SECRET,
    "subscriber-timeout-ms": 600_000,
  });
  const tenants = Array.from({ length: count }, (_, id) => ({
    id,
    stalls: id % 10 === 0,
    overflows: id % 100 === 0,
    expected: [] as number[],
    received: [] as number[],
    stream: undefined,
  }));
  const haveAll = (some) => until(() => some.every(({ received, expected }) => received.length >= expected.length));
  try {
    const memory = { empty: measure(gateway.pid), idle: 0, stalled: 0 };
    const connect = async (tenant) => {
      const where = { tenant: tenant.overflows ? [tenant.id, BULK.tenant] : tenant.id };
      const token = await new SignJWT({ tables: ["shop.orders"], where })
        .setProtectedHeader({ alg: "HS256" })
        .setExpirationTime("1h")
        .sign(Buffer.from(SECRET));
      tenant.stream = await openPausable(
        tenant.id % 7 < 4 ? "ws" : "sse",
        gateway.url,
        { token },
        ({ changes = [] }) => {
          for (const { key } of changes) tenant.received.push(key.id);
        },
      );
      if (tenant.stalls) tenant.stream.pause();
    };
    for (let at = 0; at < count; at += CONNECTING_AT_ONCE)
      await Promise.all(tenants.slice(at, at + CONNECTING_AT_ONCE).map(connect));
    memory.idle = measure(gateway.pid);

    let rows = 0;
    for (; rows < BULK.rows; rows++) {
      await mysql.sql("INSERT INTO orders VALUES (?, ?, REPEAT('x', ?))", [rows, BULK.tenant, BULK.bytes]);
      for (const { overflows, expected } of tenants) if (overflows) expected.push(rows);
    }
    for (let round = 0; round < ROUNDS; round++) {
      for (let at = 0; at < count; at += 100) {
        const values = tenants
          .slice(at, at + 100)
          .map(({ id, expected }) => [expected[expected.push(rows++) - 1], id, "x".repeat(200)]);
        await mysql.sql("INSERT INTO orders VALUES ?", [values]);
      }
    }
    await haveAll(tenants.filter(({ stalls }) => !stalls));
    memory.stalled = measure(gateway.pid);
    const heldUp = (await gateway.get("/v1/status")).subscribers.slowest.filter(({ lagBytes }) => lagBytes > 0).length;
    for (const { stream } of tenants) stream.resume();
    await haveAll(tenants);
    const wrong = tenants.filter(({ received, expected }) => received.join() !== expected.join()).map(({ id }) => id);
    return { rows, heldUp, wrong, memory };
  } finally {
    for (const { stream } of tenants) stream?.close();
    await Promise.all([gateway.destroy(), mysql.destroy()]);
  }
}
