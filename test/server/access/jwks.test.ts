import { once } from "node:events";
import { createServer } from "node:http";
import { exportJWK, exportSPKI, generateKeyPair } from "jose";
import { afterAll, expect, test } from "vitest";
import { follow, mint, useStage } from "./stage.ts";

const published = [];
let isDown = true;
const issuer = createServer((_request, response) =>
  response.writeHead(isDown ? 500 : 200).end(JSON.stringify({ keys: published })),
);
await once(issuer.listen(0, "127.0.0.1"), "listening");
afterAll(() => void issuer.close());

const stage = useStage({
  token: "reader",
  "jwks-url": `http://127.0.0.1:${(issuer.address() as any).port}/keys`,
  "jwt-issuer": "us",
  "jwt-audience": "feed",
});
const CLAIMS = { iss: "us", aud: "feed" };

async function newKey(alg, kid, { publish = true } = {}) {
  const { publicKey, privateKey } = await generateKeyPair(alg);
  if (publish) published.push({ ...(await exportJWK(publicKey)), kid });
  return {
    publicKey,
    sign: (claims = {}, header = {}) => mint({ ...CLAIMS, ...claims }, privateKey, { alg, kid, ...header }),
  };
}

const refusalOf = async (token) => (await stage.page({ token: await token })).error?.code;
const [rsa, elliptic, edwards] = [await newKey("RS256", "r"), await newKey("ES256", "e"), await newKey("EdDSA", "d")];

test("while the keys cannot be fetched the refusal is retryable, also for an EventSource", async () => {
  const refused = follow("sse", stage.gateway, { token: await rsa.sign() });
  expect(await refused.ends()).toBe(200);
  expect(refused.messages).toMatchObject([{ code: "unavailable", retryable: true }]);
  expect(await refusalOf("reader")).toBeUndefined();
  isDown = false;
  expect(await refusalOf(rsa.sign())).toBeUndefined();
});

test("a published key admits only this issuer's tokens for this audience", async () => {
  for (const key of [rsa, elliptic, edwards]) expect(await refusalOf(key.sign())).toBeUndefined();
  for (const claims of [{ iss: "them" }, { iss: undefined }, { aud: "mail" }, { aud: undefined }]) {
    expect(await refusalOf(rsa.sign(claims))).toBe("unauthorized");
  }
  expect(await refusalOf((await newKey("ES256", "e", { publish: false })).sign())).toBe("unauthorized");
});

test("a public key is never taken for a shared secret", async () => {
  const pem = Buffer.from(await exportSPKI(rsa.publicKey));
  expect(await refusalOf(mint(CLAIMS, pem, { alg: "HS256", kid: "r" }))).toBe("unauthorized");
});

test("a new key works at once, named or not, and a withdrawn one stops at the next fetch", async () => {
  expect(await refusalOf((await newKey("ES256", "unknown", { publish: false })).sign())).toBe("unauthorized");
  published.shift();
  const next = await newKey("ES256", "next");
  expect(await refusalOf(next.sign())).toBeUndefined();
  expect(await refusalOf(next.sign({}, { kid: undefined }))).toBeUndefined();
  expect(await refusalOf(elliptic.sign())).toBeUndefined();
  expect(await refusalOf(rsa.sign())).toBe("unauthorized");
});
