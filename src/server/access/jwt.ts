import { createHash } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { distance } from "fastest-levenshtein";
import { createRemoteJWKSet, decodeProtectedHeader, errors, jwtVerify } from "jose";
import type { CryptoKey, JWSHeaderParameters, JWTPayload } from "jose";
import { z } from "zod";
import type { Grant } from "../../feed/feed.ts";
import { checkQualifiedColumns, scopeClaims } from "../../feed/filters/scope-claims.ts";
import { Refusal } from "../../model/errors.ts";

/** Each kind of key has its own algorithms, so a public key can never be taken for a shared secret. */
const SECRET_ALGORITHMS = ["HS256", "HS384", "HS512"];
const PUBLIC_KEY_ALGORITHMS = [
  "RS256",
  "RS384",
  "RS512",
  "PS256",
  "PS384",
  "PS512",
  "ES256",
  "ES384",
  "ES512",
  "EdDSA",
  "Ed25519",
];

/** A token that names an unknown key has the key set fetched again, but no more often than this. */
const REFETCH_MS = 1000;

type KeySet = ReturnType<typeof createRemoteJWKSet>;

const claimsSchema = z
  .object({
    exp: z.number(),
    consumers: z.array(z.string()).default([]),
    ...scopeClaims,
    snapshot: z.boolean().default(false),
  })
  .superRefine(checkQualifiedColumns);

/** A token that lacks one of these shows more. */
const NARROWING_CLAIMS = ["where", "filter", "columns"];

/** All that a JWT allows. */
export interface JwtGrant extends Grant {
  /** The named consumers that it may pull, ack and nack. */
  readonly consumers: readonly string[];
  /** False for a token that has `consumers` and no `tables`. */
  readonly opensFeed: boolean;
}

export interface JwtSettings {
  readonly jwtSecret: readonly string[];
  readonly jwksUrl?: string;
  readonly jwtIssuer?: string;
  readonly jwtAudience?: string;
}

/** Turns a JWT into what it grants. */
export class JwtVerifier {
  readonly #settings: JwtSettings;
  readonly #keySet: KeySet | undefined;

  constructor(settings: JwtSettings) {
    this.#settings = settings;
    this.#keySet =
      settings.jwksUrl === undefined
        ? undefined
        : createRemoteJWKSet(new URL(settings.jwksUrl), { cooldownDuration: REFETCH_MS });
  }

  /** @throws Refusal */
  async verify(token: string): Promise<JwtGrant> {
    const payload = await this.#payloadOf(token).catch(refuse);
    refuseMisspeltClaims(payload);
    const claims = claimsSchema.safeParse(payload);
    if (!claims.success) {
      const { path = [], message } = claims.error.issues[0] ?? {};
      throw new Refusal("unauthorized", `The token's \`${String(path[0])}\` claim is missing or wrong: ${message}`);
    }
    const { exp, tables, ...scope } = claims.data;
    if (tables === undefined && scope.consumers.length === 0) {
      throw new Refusal("unauthorized", "The token needs a `tables` claim, or a `consumers` claim.");
    }
    // A signature can be written in more than one way, and what it signs cannot.
    const id = createHash("sha256")
      .update(token.slice(0, token.lastIndexOf(".")))
      .digest("base64");
    return { ...scope, tables: tables ?? [], opensFeed: tables !== undefined, id, expiresAt: exp * 1000 };
  }

  async #payloadOf(token: string): Promise<JWTPayload> {
    const { jwtSecret, jwtIssuer: issuer, jwtAudience: audience } = this.#settings;
    const header = headerOf(token);
    const [algorithms, keys] =
      this.#keySet && PUBLIC_KEY_ALGORITHMS.includes(header.alg ?? "")
        ? [PUBLIC_KEY_ALGORITHMS, await publicKeys(this.#keySet, header)]
        : [SECRET_ALGORITHMS, jwtSecret.map((secret) => Buffer.from(secret))];
    for await (const key of keys) {
      try {
        return (await jwtVerify(token, key, { issuer, audience, algorithms })).payload;
      } catch (error) {
        if (!(error instanceof errors.JWSSignatureVerificationFailed)) throw error;
      }
    }
    throw new Refusal("unauthorized");
  }
}

/** The keys that could have signed a token: several, if it names none. */
async function publicKeys(
  keySet: KeySet,
  header: JWSHeaderParameters,
  mayWait = keySet.coolingDown,
): Promise<CryptoKey[] | AsyncIterable<CryptoKey>> {
  try {
    return [await keySet(header)];
  } catch (error) {
    if (error instanceof errors.JWKSMultipleMatchingKeys) return error;
    if (!(error instanceof errors.JWKSNoMatchingKey))
      throw new Refusal("unavailable", "The keys at --jwks-url cannot be fetched.");
    // The key may be newer than the last fetch, and a refusal would end an EventSource for good.
    return mayWait ? sleep(REFETCH_MS).then(() => publicKeys(keySet, header, false)) : [];
  }
}

/** A token may carry claims for other services, so only one that is within a letter of a missing claim is a mistake. */
function refuseMisspeltClaims(payload: JWTPayload): void {
  for (const missing of NARROWING_CLAIMS.filter((claim) => !(claim in payload))) {
    const typed = Object.keys(payload).find((name) => distance(name.toLowerCase(), missing) <= 1);
    if (typed) throw new Refusal("unauthorized", `The token has a claim \`${typed}\`. Did you mean \`${missing}\`?`);
  }
}

function headerOf(token: string): JWSHeaderParameters {
  try {
    return decodeProtectedHeader(token);
  } catch {
    throw new Refusal("unauthorized");
  }
}

function refuse(error: unknown): never {
  if (error instanceof Refusal) throw error;
  if (error instanceof errors.JWTExpired) throw new Refusal("token_expired");
  if (error instanceof errors.JWTClaimValidationFailed) {
    throw new Refusal("unauthorized", `The token's \`${error.claim}\` claim is missing or wrong.`);
  }
  throw new Refusal("unauthorized");
}
