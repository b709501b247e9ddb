import { createHash } from "node:crypto";
import { createRemoteJWKSet, decodeProtectedHeader, errors, jwtVerify } from "jose";
import type { JWTPayload, JWTVerifyGetKey } from "jose";
import { z } from "zod";
import type { Grant } from "../feed/feed.ts";
import { filterSpecSchema, parsableBy } from "../feed/filter-spec.ts";
import { Refusal } from "../vocabulary/errors.ts";
import { parseTablePattern } from "../vocabulary/table-patterns.ts";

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

export const claimsSchema = z.object({
  exp: z.number(),
  tables: z.array(parsableBy(parseTablePattern)),
  columns: z.array(z.string()).optional(),
  where: z
    .unknown()
    .refine((where) => typeof where !== "string", { error: "must be an object" })
    .pipe(filterSpecSchema.shape.where)
    .optional(),
  snapshot: z.boolean().default(false),
});

export interface JwtSettings {
  readonly jwtSecret: readonly string[];
  readonly jwksUrl?: string;
  readonly jwtIssuer?: string;
  readonly jwtAudience?: string;
}

/** Turns a JWT into what it grants. */
export class JwtVerifier {
  readonly #settings: JwtSettings;
  readonly #keySet: JWTVerifyGetKey | undefined;

  constructor(settings: JwtSettings) {
    this.#settings = settings;
    this.#keySet = settings.jwksUrl === undefined ? undefined : createRemoteJWKSet(new URL(settings.jwksUrl));
  }

  /** @throws Refusal */
  async verify(token: string): Promise<Grant> {
    const claims = claimsSchema.safeParse(await this.#payloadOf(token).catch(refuse));
    if (!claims.success) {
      const { path = [], message } = claims.error.issues[0] ?? {};
      throw new Refusal("unauthorized", `The token's \`${String(path[0])}\` claim is missing or wrong: ${message}`);
    }
    const { exp, ...scope } = claims.data;
    // A signature can be written in more than one way, and what it signs cannot.
    const id = createHash("sha256")
      .update(token.slice(0, token.lastIndexOf(".")))
      .digest("base64");
    return { ...scope, id, expiresAt: exp * 1000 };
  }

  async #payloadOf(token: string): Promise<JWTPayload> {
    const { jwtSecret, jwtIssuer: issuer, jwtAudience: audience } = this.#settings;
    if (this.#keySet && !SECRET_ALGORITHMS.includes(algorithmOf(token))) {
      return (await jwtVerify(token, this.#keySet, { issuer, audience, algorithms: PUBLIC_KEY_ALGORITHMS })).payload;
    }
    for (const secret of jwtSecret) {
      try {
        return (await jwtVerify(token, Buffer.from(secret), { issuer, audience, algorithms: SECRET_ALGORITHMS }))
          .payload;
      } catch (error) {
        if (!(error instanceof errors.JWSSignatureVerificationFailed)) throw error;
      }
    }
    throw new Refusal("unauthorized");
  }
}

function algorithmOf(token: string): string {
  try {
    return decodeProtectedHeader(token).alg ?? "";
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
  const isAboutToken =
    error instanceof errors.JOSEError && !/^ERR_(JOSE_GENERIC|JWKS_TIMEOUT|JWKS_INVALID)$/.test(error.code);
  throw isAboutToken
    ? new Refusal("unauthorized")
    : new Refusal("unavailable", "The keys at --jwks-url cannot be fetched.");
}
