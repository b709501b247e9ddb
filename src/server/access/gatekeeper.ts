import { createHash, timingSafeEqual } from "node:crypto";
import type { Grant } from "../../feed/feed.ts";
import { Refusal } from "../../model/errors.ts";
import { grantOfScope } from "./host-scope.ts";
import { JwtVerifier } from "./jwt.ts";
import type { JwtGrant, JwtSettings } from "./jwt.ts";
import { isLoopback } from "./loopback.ts";

/** Who may call a route: anyone; also a JWT; the read token; the admin token, in a header. Each admits those after it. */
export type Clearance = "public" | "feed" | "read" | "admin";

export interface AccessSettings extends JwtSettings {
  readonly token: readonly string[];
  readonly adminToken: readonly string[];
  readonly allowOrigin: readonly string[];
  readonly allowAnonymous: boolean;
  readonly subscriberTimeoutMs: number;
}

interface Caller {
  readonly authorization: string | undefined;
  readonly inQuery: string | undefined;
  /** The one that the request pulls, acks or nacks. */
  readonly consumer: string | undefined;
  /** Asks the app that the gateway is mounted in. */
  readonly scope: (() => unknown) | undefined;
}

export const hasCredentials = ({ token, adminToken, jwtSecret, jwksUrl }: AccessSettings): boolean =>
  token.length + adminToken.length + jwtSecret.length > 0 || jwksUrl !== undefined;

const digest = (token: string): Buffer => createHash("sha256").update(token).digest();

/** Compares digests, and all of them, so that the time taken says nothing of any token. */
const isAmong = (given: Buffer[], known: Buffer[]): boolean =>
  given.flatMap((spelling) => known.filter((one) => timingSafeEqual(one, spelling))).length > 0;

/** Decides who gets in. Every refusal is a `Refusal`. */
export class Gatekeeper {
  readonly #settings: AccessSettings;
  readonly #readers: Buffer[];
  readonly #admins: Buffer[];
  readonly #jwt: JwtVerifier;

  constructor(settings: AccessSettings) {
    this.#settings = settings;
    this.#readers = settings.token.map(digest);
    this.#admins = settings.adminToken.map(digest);
    this.#jwt = new JwtVerifier(settings);
  }

  /** How long a caller may leave its answer unread. */
  get patienceMs(): number {
    return this.#settings.subscriberTimeoutMs;
  }

  get hasCredentials(): boolean {
    return hasCredentials(this.#settings);
  }

  allowsOrigin(origin: string): boolean {
    return this.#settings.allowOrigin.some((allowed) => allowed === "*" || allowed === origin);
  }

  /** With no token set, keeps out other machines, and pages that reach loopback under a name of their own. */
  checkAnonymous(host: string | undefined, peer = ""): void {
    if (this.hasCredentials || this.#settings.allowAnonymous) return;
    if (isLoopback(URL.parse(`http://${host}`)?.hostname ?? "") && isLoopback(peer.replace(/^::ffff:/, ""))) return;
    throw new Refusal("forbidden", "With no token set, the gateway answers only to a loopback Host.");
  }

  /** Keeps other sites' pages out. */
  checkOrigin(host: string | undefined, origin: string | undefined): void {
    if (origin === undefined || this.allowsOrigin(origin) || URL.parse(origin)?.host === host?.toLowerCase()) return;
    throw new Refusal("forbidden", "This Origin is not allowed. Add it to --allow-origin.");
  }

  /** Gives the grant, unless the caller may read everything. */
  async admit(clearance: Clearance, { authorization, inQuery, consumer, scope }: Caller): Promise<Grant | undefined> {
    if (clearance === "public" || !(scope || this.hasCredentials)) return undefined;
    const inHeader = /^bearer\s+(.+)$/i.exec(authorization ?? "")?.[1];
    const token = (inHeader ?? inQuery)?.trim();
    // A base64 token that is pasted into a URL arrives with spaces for its pluses.
    const given = token ? [token, inHeader ?? inQuery!.replaceAll(" ", "+")].map(digest) : [];
    const [isAdmin, isReader] = [isAmong(given, this.#admins), isAmong(given, this.#readers)];

    if (scope && clearance === "feed" && consumer === undefined && !isAdmin && !isReader) {
      const granted = await grantOfScope(scope);
      if (granted) return granted;
      if (!token) throw new Refusal("unauthorized", "The app gave this request no scope. Sign in first.");
    }
    if (!token) throw new Refusal("unauthorized", "A token is needed: send `Authorization: Bearer <token>`.");
    const grant = isAdmin || isReader ? undefined : await this.#jwt.verify(token);
    if (clearance === "admin" && !(isAdmin && inHeader !== undefined)) {
      throw new Refusal("forbidden", "This needs the admin token (--admin-token), in the Authorization header.");
    }
    if (grant) assertGranted(grant, clearance, consumer);
    return grant;
  }
}

function assertGranted({ consumers, opensFeed }: JwtGrant, clearance: Clearance, consumer: string | undefined): void {
  if (consumer !== undefined) {
    if (consumers.includes(consumer)) return;
    throw new Refusal("forbidden", "The token's `consumers` claim does not name this consumer.");
  }
  if (!opensFeed)
    throw new Refusal("forbidden", "The token has no `tables`, so it only pulls, acks and nacks its consumers.");
  if (clearance !== "feed")
    throw new Refusal("forbidden", "A JWT does not open this route. Use a read token (--token).");
}
