import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { Session } from "../../src/mysql/session.ts";
import { expectFeed, expectHalt, launch, linked, sharedShop, write } from "../support/rig.ts";

const directory = mkdtempSync(join(tmpdir(), "tailrace-login-"));
const file = (name) => join(directory, name);
afterAll(() => rmSync(directory, { recursive: true }));

function certify(name, extra = "") {
  const request = `req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -subj /CN=${name}`;
  execFileSync("openssl", `${request} -keyout ${name}.key -out ${name}.pem ${extra}`.trim().split(" "), {
    cwd: directory,
    stdio: "pipe",
  });
}

const mysql = sharedShop(() => {
  certify("ca");
  certify("other-ca");
  const signed = "-CA ca.pem -CAkey ca.key -addext basicConstraints=CA:FALSE -addext subjectAltName=";
  certify("address", `${signed}IP:127.0.0.1`);
  certify("named", `${signed}DNS:localhost`);
  return [`--ssl-ca=${file("ca.pem")}`, `--ssl-cert=${file("address.pem")}`, `--ssl-key=${file("address.key")}`];
});

const present = (name) =>
  mysql.sql("SET GLOBAL ssl_cert = ?, GLOBAL ssl_key = ?; ALTER INSTANCE RELOAD TLS", [
    file(`${name}.pem`),
    file(`${name}.key`),
  ]);

/** Whether the session was encrypted, or why there was none. */
async function logIn({ ca, ...address }: any) {
  try {
    const pem = ca && readFileSync(file(`${ca}.pem`), "utf8");
    const session = await Session.open(
      { host: "127.0.0.1", port: mysql.port, user: "feed", password: "secret", ca: pem, ...address },
      20_000,
    );
    const [cipher] = await session.query("SHOW SESSION STATUS LIKE 'Ssl_cipher'").finally(() => session.close());
    return cipher.Value === "" ? "plain" : "encrypted";
  } catch (error) {
    return `${error.reason}: ${error.message}`;
  }
}

beforeAll(() =>
  mysql.sql(`CREATE USER feed IDENTIFIED WITH caching_sha2_password BY 'secret';
    GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO feed;
    CREATE USER idle; GRANT REPLICATION CLIENT ON *.* TO idle; CREATE USER locked ACCOUNT LOCK; CREATE USER expired PASSWORD EXPIRE`),
);

describe("TLS", () => {
  test.each([
    ["address", "verify", "ca", "127.0.0.1", /^encrypted/],
    ["address", "verify", "ca", "localhost", /^tls_failed.*another name.*--mysql-tls verify-ca/],
    ["address", "verify", "other-ca", "127.0.0.1", /^tls_failed.*--mysql-ca/],
    ["address", "verify", undefined, "127.0.0.1", /^tls_failed.*--mysql-ca/],
    ["address", "verify-ca", "other-ca", "127.0.0.1", /^tls_failed.*--mysql-ca/],
    ["named", "verify", "ca", "localhost", /^encrypted/],
    ["named", "verify", "ca", "127.0.0.1", /^tls_failed.*another name.*--mysql-tls verify-ca/],
    ["named", "verify-ca", "ca", "127.0.0.1", /^encrypted/],
    ["named", "unverified", undefined, "127.0.0.1", /^encrypted/],
    ["named", "off", undefined, "127.0.0.1", /^plain/],
  ])("with the %s certificate, mode %s, trusting %s, to %s: %s", async (certificate, tls, ca, host, outcome) => {
    await present(certificate);
    expect(await logIn({ tls, ca, host })).toMatch(outcome);
  });

  test("a server that demands it, or has none, says which flag to set", async () => {
    await mysql.sql("SET GLOBAL require_secure_transport = ON");
    const demanded = await logIn({ tls: "off" });
    await mysql.sql("SET GLOBAL require_secure_transport = OFF");
    expect(demanded).toMatch(/^tls_failed.*demands.*--mysql-tls/);
    await mysql.sql("SET GLOBAL ssl_cert = 'missing'; ALTER INSTANCE RELOAD TLS NO ROLLBACK ON ERROR");
    expect(await logIn({ tls: "unverified" })).toMatch(/^tls_failed.*--mysql-tls off/);
  });

  test("carries the stream, and notices its silence", async () => {
    await present("address");
    const { gateway, link } = await linked(mysql, { "mysql-ca": file("ca.pem"), "stream-timeout-ms": 1000 });
    const ids = await write(mysql, 2, "x".repeat(100_000));
    await expectFeed(gateway, mysql, ids);
    expect(link.dumps, "the link cannot read the command").toBe(0);
    link.silence();
    ids.push(...(await write(mysql)));
    await gateway.reaches(({ state }) => state === "reconnecting");
    link.heal();
    await expectFeed(gateway, mysql, ids);
  });
});

describe("an account", () => {
  test.each(["off", "unverified"])("logs in with a cold cache, and only with its password (TLS %s)", async (tls) => {
    await present("address");
    await mysql.sql("FLUSH PRIVILEGES");
    expect(await logIn({ tls, password: "wrong" })).toMatch(/^auth_failed/);
    expect(await logIn({ tls })).toMatch(/^(plain|encrypted)/);
    for (const user of ["locked", "expired", "nobody"])
      expect(await logIn({ tls, user, password: "" })).toMatch(/^auth_failed/);
  });

  test("without REPLICATION SLAVE halts", async () => {
    const gateway = await launch(mysql.url.replace("root", "idle"));
    expect((await expectHalt(gateway, "auth_failed")).message).toContain("REPLICATION SLAVE");
  });

  test("without REPLICATION CLIENT halts, since a binlog filter could hide changes from it", async () => {
    await mysql.sql("CREATE USER blind; GRANT REPLICATION SLAVE ON *.* TO blind");
    const gateway = await launch(mysql.url.replace("root", "blind"));
    const { details } = await expectHalt(gateway, "auth_failed");
    await mysql.sql(/GRANT REPLICATION CLIENT.*;/.exec(details.unmet[0])[0]);
    await gateway.resume();
    await gateway.streaming();
  });

  test("that is allowed one connection is told at the start that it needs two", async () => {
    await mysql.sql(
      "CREATE USER single WITH MAX_USER_CONNECTIONS 1; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO single",
    );
    const gateway = await launch(mysql.url.replace("root", "single"), { "max-command-retries": 0 });
    expect((await expectHalt(gateway, "command_retries_exhausted")).message).toContain("second connection");
  });

  test("needs no SELECT, and its password file is read at each connect", async () => {
    writeFileSync(file("password"), "secret\r\n");
    const gateway = await launch(mysql.url.replace("root", "feed"), { "mysql-password-file": file("password") });
    await gateway.streaming();
    await mysql.sql("ALTER USER feed IDENTIFIED BY ' n@w/é# '");
    const ids = await write(mysql);
    await expectFeed(gateway, mysql, ids);

    for (const { id } of await mysql.sql("SELECT id FROM information_schema.PROCESSLIST WHERE user = 'feed'"))
      await mysql.sql(`KILL ${id}`).catch(() => {});
    await expectHalt(gateway, "auth_failed", ids);
    expect((await gateway.get("/v1/status")).budgets.commandRetries.used).toBe(0);
    writeFileSync(file("password"), " n@w/é# \n");
    await gateway.resume();
    await expectFeed(gateway, mysql, [...ids, ...(await write(mysql))]);
  });
});
