import { Readable } from "node:stream";
import websocket from "@fastify/websocket";
import { LogController, fastify } from "fastify";
import type { FastifyBaseLogger, FastifyInstance } from "fastify";
import { serializerCompiler } from "fastify-type-provider-zod";
import { Refusal } from "../src/model/errors.ts";
import { Gatekeeper } from "../src/server/access/gatekeeper.ts";
import type { Certificate } from "../src/server/config/certificate.ts";
import type { Config } from "../src/server/config/config.ts";
import type { Core } from "../src/server/core.ts";
import { guardRoutes } from "./access.ts";
import { changesRoute } from "./changes.ts";
import { consoleApi } from "./console-api.ts";
import { consoleRoutes } from "./console.ts";
import { consumerRoutes } from "./consumers.ts";
import { describeRoutes, docsRoutes } from "./docs.ts";
import { handovers } from "./handover.ts";
import { metricsRoute } from "./metrics.ts";
import { MAX_BODY_BYTES, sendRefusal, toRefusal, validatorCompiler } from "./refusals.ts";
import { sseRoute } from "./sse.ts";
import { stateRoutes } from "./state.ts";
import { tablesRoute } from "./tables.ts";
import { WebSocketOnlyRequest } from "./upgrades.ts";
import { wsRoute } from "./ws.ts";

/** Subscribers have nothing to say, so this only has to hold control frames and stray keep-alives. */
const MAX_INBOUND_FRAME_BYTES = 1024;
const MAX_HEADER_BYTES = 64 << 10;
const REQUEST_TIMEOUT_MS = 30_000;
/** A shutdown waits for a handshake too, since such a connection is not yet the HTTP server's to close. */
const HANDSHAKE_TIMEOUT_MS = 5000;
/** At shutdown, a subscriber that does not take its last frames within this time is cut off. */
export const FAREWELL_MS = 2000;

/** The HTTP side of a gateway, not yet listening. */
export async function buildApp(
  core: Core,
  config: Config,
  logger: FastifyBaseLogger,
  certificate?: Certificate,
): Promise<FastifyInstance> {
  const http = {
    IncomingMessage: WebSocketOnlyRequest,
    maxHeaderSize: MAX_HEADER_BYTES,
    keepAlive: true,
    keepAliveInitialDelay: 30_000,
  };
  const app = fastify({
    loggerInstance: logger,
    // A URL may hold a token, or a filter's values.
    logController: new LogController({ disableRequestLogging: true }),
    bodyLimit: MAX_BODY_BYTES,
    requestTimeout: REQUEST_TIMEOUT_MS,
    http,
    ...(certificate && { https: { ...http, ...certificate, handshakeTimeout: HANDSHAKE_TIMEOUT_MS } }),
    routerOptions: { maxParamLength: MAX_HEADER_BYTES, ignoreTrailingSlash: true },
    // An EventSource that came back during the shutdown would take a 503 as final.
    return503OnClosing: false,
    frameworkErrors: (_error, _request, reply) =>
      void sendRefusal(new Refusal("invalid_request", "The URL is malformed."), reply),
  });
  app.setValidatorCompiler(validatorCompiler);
  app.setSerializerCompiler(serializerCompiler);
  app.setErrorHandler((error, request, reply) => sendRefusal(toRefusal(error, request), reply));
  app.setNotFoundHandler((_request, reply) =>
    sendRefusal(new Refusal("not_found", "There is no such route. See /docs."), reply),
  );
  // `curl -d` calls its JSON a form, and some clients send a type with no body.
  const parseJson = app.getDefaultJsonParser("error", "error");
  app.removeAllContentTypeParsers();
  app.addContentTypeParser<string>(
    "*",
    { parseAs: "string" },
    (request, body, done) => void parseJson(request, body.trim() || "{}", done),
  );
  app.addHook("preParsing", ({ raw }, _reply, payload, done) => {
    const body = handovers.get(raw)?.body;
    // The host may have decompressed it.
    const receivedEncodedLength = Number(raw.headers["content-length"]);
    done(null, body ? Object.assign(Readable.from(body), { receivedEncodedLength }) : payload);
  });

  await describeRoutes(app);
  await app.register(websocket, {
    options: { maxPayload: MAX_INBOUND_FRAME_BYTES },
    // `ws` has closed the socket with the right code already.
    errorHandler: () => {},
    preClose() {
      core.feed.close();
      setTimeout(() => {
        for (const client of app.websocketServer.clients) client.terminate();
        app.server.closeAllConnections();
      }, FAREWELL_MS).unref();
      return Promise.resolve();
    },
  });
  const gatekeeper = new Gatekeeper(config);
  await guardRoutes(app, gatekeeper);

  const stallTimeoutMs = config.subscriberTimeoutMs;
  await app.register(wsRoute, { core, stallTimeoutMs });
  await app.register(sseRoute, { core, stallTimeoutMs });
  for (const routes of [changesRoute, tablesRoute, consumerRoutes, stateRoutes, metricsRoute])
    await app.register(routes, { core });
  await app.register(consoleApi, { core, config, gatekeeper });
  await app.register(consoleRoutes);
  await app.register(docsRoutes);
  return app;
}
