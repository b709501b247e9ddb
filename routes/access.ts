import { Socket } from "node:net";
import cors from "@fastify/cors";
import type { FastifyInstance, FastifyRequest } from "fastify";
import type { Grant } from "../src/feed/feed.ts";
import { Refusal } from "../src/model/errors.ts";
import type { Clearance, Gatekeeper } from "../src/server/access/gatekeeper.ts";
import { handovers } from "./handover.ts";

declare module "fastify" {
  interface FastifyContextConfig {
    /** `read` unless a route says otherwise. */
    clearance?: Clearance;
    /** The route calls `request.admit` itself, since it has its own way of refusing. */
    admitsItself?: boolean;
    /** The route pulls, acks or nacks the consumer that this names, which a JWT with that `consumers` claim may do. */
    consumerIn?: "query" | "path";
  }

  interface FastifyRequest {
    /** Set for a JWT, and for a scope that the host app gave. */
    grant: Grant | undefined;
    admit(): Promise<void>;
  }
}

const PREFLIGHT_SECONDS = 600;

/** A browser can set no other header on a WebSocket, and a token in the URL would reach the logs of proxies. */
function authorizationIn(protocols = ""): string | undefined {
  const encoded = /(?:^|[ ,])bearer\.([\w-]+)/.exec(protocols)?.[1];
  return encoded && `Bearer ${Buffer.from(encoded, "base64url").toString("latin1")}`;
}

/** Puts the gatekeeper in front of every route. */
export async function guardRoutes(app: FastifyInstance, gatekeeper: Gatekeeper): Promise<void> {
  app.decorateRequest("grant", undefined);
  app.decorateRequest("admit", async function (this: FastifyRequest) {
    const { token, consumer }: Record<string, unknown> = Object(this.query);
    const { consumerIn } = this.routeOptions.config;
    const named: unknown = consumerIn && { query: consumer, path: Object(this.params).name }[consumerIn];
    const clearance = this.is404 ? "public" : (this.routeOptions.config.clearance ?? "read");
    this.grant = await gatekeeper.admit(clearance, {
      authorization: this.headers.authorization ?? authorizationIn(this.headers["sec-websocket-protocol"]),
      inQuery: typeof token === "string" ? token : undefined,
      consumer: typeof named === "string" ? named : undefined,
      scope: handovers.get(this.raw)?.scope,
    });
  });

  app.addHook("onRequest", async ({ headers, socket, raw }, reply) => {
    // From when the answer is complete: a page that nobody reads would otherwise stay in memory for ever.
    reply.raw.once("prefinish", () => socket instanceof Socket && socket.setTimeout(gatekeeper.patienceMs));
    reply.headers({ "cache-control": "no-store", "x-content-type-options": "nosniff" });
    const handover = handovers.get(raw);
    if (!handover?.scope) gatekeeper.checkAnonymous(headers.host, socket.remoteAddress);
    // Where anyone is let in, an app's open CORS policy would show the feed to every site that its developer visits.
    const appAllowsOrigin = handover?.allowsOrigin && (handover.scope || gatekeeper.hasCredentials);
    if (!appAllowsOrigin) gatekeeper.checkOrigin(headers.host, headers.origin);
  });
  await app.register(cors, {
    origin: (origin, answer) => answer(null, origin !== undefined && gatekeeper.allowsOrigin(origin)),
    methods: ["GET", "POST", "PUT", "DELETE"],
    exposedHeaders: ["retry-after"],
    maxAge: PREFLIGHT_SECONDS,
  });
  app.addHook("onRequest", async (request) => {
    if (request.routeOptions.config.admitsItself) return;
    // The WebSocket plugin would hang up without a word, and log the URL, token and all.
    if (request.ws) throw new Refusal("invalid_request", "Only /v1/ws takes an Upgrade header.");
    await request.admit();
  });
}
