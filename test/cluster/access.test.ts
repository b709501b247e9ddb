import { execFileSync } from "node:child_process";
import { appendFileSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { nkeys } from "@nats-io/transport-node";
import { afterAll, describe, expect, it } from "vitest";
import { parseConfig } from "../../src/server/config/config.ts";
import { natsAddress } from "../../src/server/config/nats-address.ts";
import { consumerOn } from "../consumers/shop.ts";
import { startNats } from "../support/nats.ts";
import { owned, publisherReaches, published, useServers } from "./rig.ts";

const newFeed = useServers();
const directory = mkdtempSync(join(tmpdir(), "tailrace-keys-"));
afterAll(() => rmSync(directory, { recursive: true }));

const address = (followUrl: string, more = {}) => natsAddress(parseConfig({ followUrl, ...more }), "followUrl");

describe("a NATS URL", () => {
  it.each([
    ["nats://a", { servers: ["a:4222"], tls: undefined }],
    [" a:1, nats://[::1]:2/ ", { servers: ["a:1", "[::1]:2"] }],
    ["tls://me:p%40ss@a,b", { login: { user: "me", pass: "p@ss" }, tls: {} }],
    ["nats://s3cret@a", { login: { token: "s3cret" } }],
  ])("may be %s", (url, expected) => expect(address(url)).toMatchObject(expected));

  it.each(["http://me:s3cret@a", "nats://me:s3cret/x@a", "nats://me:s3cret%@a", "nats://me:s3cret,x@a", ","])(
    "is refused as %s, without being quoted",
    (url) => expect(() => address(url)).toThrow(/^--follow-url (?!.*s3cret)/),
  );

  it.each([{ publishUrl: "nats://a" }, { capture: "a.b" }])("does not make an edge beside %o", (more) =>
    expect(() => address("nats://a", more)).toThrow("does not go with --follow-url"),
  );
});

/** Subjects of the JetStream API, for the least permissions that docs/scaling.md lists. */
const api = (kind: string, verbs: string, rest = "") =>
  verbs
    .split(" ")
    .map((verb) => `"$JS.API.${kind}.${verb}.locked${rest}"`)
    .join();

it("works over mutual TLS with a password or an NKey, says what is wrong otherwise, and prints no secret", async () => {
  const [cert, key, seed] = ["cert.pem", "key.pem", "user.nk"].map((name) => join(directory, name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test";
  const names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", cert];
  execFileSync("openssl", [...request.split(" "), ...names], { stdio: "ignore" });
  const user = nkeys.createUser();
  writeFileSync(seed, `${String(Buffer.from(user.getSeed()))}\n`);
  const subscribe = `["tailrace.locked.pulse", "_INBOX.>"]`;
  const bucket = (verbs: string) =>
    `"$KV.locked-consumers.>", ${api("STREAM", verbs, "-consumers").replaceAll("locked", "KV_locked")}`;
  const publisherMay = `{ publish: ["tailrace.locked.*", ${bucket("CREATE INFO MSG.GET MSG.DELETE")}, ${api("STREAM", "CREATE INFO MSG.GET")}], subscribe: ${subscribe} }`;
  const edgeMay = `{ publish: [${bucket("INFO MSG.GET MSG.DELETE")}, ${api("STREAM", "INFO MSG.GET")}, ${api("CONSUMER", "CREATE MSG.NEXT DELETE", ".>")}], subscribe: ${subscribe} }`;
  const nats = owned(
    await startNats(`tls { cert_file: "${cert}", key_file: "${key}", ca_file: "${cert}", verify: true }
      authorization { users: [
        { user: me, password: "s3cret/1", permissions: ${publisherMay} },
        { nkey: ${user.getPublicKey()}, permissions: ${edgeMay} } ] }`),
  );
  const withLogin = (login: string) => nats.url.replace("nats://", `tls://${login}@`);
  const tls = { "nats-stream": "locked", "nats-ca": cert, "nats-cert": cert, "nats-key": key };
  const { mysql, insert, startPublisher, launchEdge } = await newFeed(nats.url);

  const gateways = await Promise.all([
    startPublisher({ ...tls, "publish-url": withLogin("me:s3cret%2F2") }),
    launchEdge({ ...tls, "nats-creds": seed }),
    launchEdge({ ...tls, "follow-url": withLogin("me:s3cret2") }),
    launchEdge({ "follow-url": withLogin("me:s3cret%2F1") }),
  ]);
  const [publisher, edge, wrongPassword, noAuthority] = gateways;
  expect((await publisherReaches(publisher, "stuck")).problem).toContain("--nats-password");
  await publisher.stop();
  await publisher.start({ "publish-url": withLogin("me"), "nats-password": "s3cret/1" });
  await insert();
  await edge.caughtUp(mysql);
  await consumerOn(edge, "billing").put({ from: "earliest" });
  expect((await consumerOn(publisher, "billing").page()).lease).toBeDefined();
  expect(await wrongPassword.halted()).toMatchObject({ reason: "auth_failed" });
  expect(await noAuthority.halted()).toMatchObject({ reason: "tls_failed" });
  for (const { output } of gateways) expect(output).not.toContain("s3cret");
});

it("logs in with a .creds file to a server that an operator runs", async () => {
  const [operator, system, account, user] = [
    nkeys.createOperator(),
    nkeys.createAccount(),
    nkeys.createAccount(),
    nkeys.createUser(),
  ];
  const sign = (issuer, subject, type: string, claims = {}) => {
    const payload = { iss: issuer.getPublicKey(), sub: subject.getPublicKey(), nats: { type, version: 2, ...claims } };
    const signed = [{ typ: "JWT", alg: "ed25519-nkey" }, payload]
      .map((part) => Buffer.from(JSON.stringify(part)).toString("base64url"))
      .join(".");
    return `${signed}.${Buffer.from(issuer.sign(Buffer.from(signed))).toString("base64url")}`;
  };
  const unlimited = { subs: -1, data: -1, payload: -1 };
  const preload = (key, storage = {}) =>
    `${key.getPublicKey()}: "${sign(operator, key, "account", { limits: { ...unlimited, conn: -1, ...storage } })}"`;
  const nats = owned(
    await startNats(`operator: "${sign(operator, operator, "operator")}"
      system_account: ${system.getPublicKey()}
      resolver: MEMORY
      resolver_preload: { ${preload(system)}, ${preload(account, { disk_storage: -1, mem_storage: -1 })} }`),
  );
  const creds = join(directory, "user.creds");
  const block = (name: string, text: string) => `-----BEGIN ${name}-----\r\n${text}\r\n------END ${name}------\r\n`;
  writeFileSync(creds, block("NATS USER JWT", sign(account, user, "user", unlimited)));
  expect(() => address(nats.url, { natsCreds: creds })).toThrow("--nats-creds holds no user's NKey seed");
  appendFileSync(creds, block("USER NKEY SEED", String(Buffer.from(user.getSeed()))));

  const { startPublisher } = await newFeed(nats.url);
  expect((await published(await startPublisher({ "nats-creds": creds }))).sequence).toBeGreaterThan(0);
});
