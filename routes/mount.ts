import { ServerResponse } from "node:http";
import type { IncomingMessage } from "node:http";
import type { Socket } from "node:net";
import type { FastifyError, FastifyInstance, FastifyReply, FastifyRequest } from "fastify";
import { Refusal } from "../src/model/errors.ts";
import { FAREWELL_MS } from "./app.ts";
import { handovers } from "./handover.ts";
import { hideTokensFromLog, pathOf } from "./host-log.ts";
import { MAX_BODY_BYTES, sendRefusal, toRefusal } from "./refusals.ts";
import { keepHeaders } from "./take-over.ts";
import { asksForWebSocket } from "./upgrades.ts";

export type AskScope = (request: FastifyRequest) => unknown;

/**
 * Serves a gateway's app under the prefix of `host`, an encapsulated context of somebody else's app. A request passes
 * through that app's hooks and is then handed over whole, so the two share no plugin, decorator, schema or parser.
 */
export function mount(host: FastifyInstance, app: FastifyInstance, scope: AskScope | undefined): void {
  const prefix = host.prefix.replace(/\/$/, "");
  const wholeUrlOf = hideTokensFromLog(host);
  const underWay = new Set<Socket>();

  host.removeAllContentTypeParsers();
  host.addContentTypeParser("*", { parseAs: "buffer" }, (_request, body, done) => done(null, body));
  host.setErrorHandler((error: FastifyError, request, reply) => {
    // What the app's own hooks throw is for the app's own handler.
    if (!(error instanceof Refusal || error.code?.startsWith("FST_ERR_CTP_"))) throw error;
    return sendRefusal(toRefusal(error, request), reply);
  });

  function handOver(request: FastifyRequest, reply: FastifyReply): void {
    const { raw, body } = request;
    const { socket, url: path } = raw;
    const ownUrl = wholeUrlOf(raw).replace(new RegExp(`^(?:/+[^/?]+){${prefix.split("/").length - 1}}`), "");
    // The console's links are relative.
    if (!ownUrl.startsWith("/")) return void reply.redirect(`./${path!.split("/").at(-1)}/`, 308);

    handovers.set(raw, {
      prefix: path!.slice(0, -pathOf(ownUrl).length),
      body: Buffer.isBuffer(body) ? body : undefined,
      allowsOrigin: allowsOrigin(request, reply),
      scope: scope && (() => scope(request)),
    });
    const response = keepHeaders(reply);
    const isUpgrade = asksForWebSocket(raw);
    underWay.add(socket);
    (isUpgrade ? socket : response).once("close", () => underWay.delete(socket));
    raw.url = ownUrl;
    if (isUpgrade) app.server.emit("upgrade", raw, takeSocket(response, socket), Buffer.alloc(0));
    else app.routing(raw, response);
    // Routing has read the query. The gateway's routes want their own path, and the app's last hooks the whole one.
    raw.url = pathOf(ownUrl);
    response.prependOnceListener("finish", () => (raw.url = path));
  }

  for (const url of ["/", "/*"]) {
    // The last hook and not the handler, which @fastify/websocket wraps in order to hang up on every upgrade.
    host.all(url, { schema: { hide: true }, bodyLimit: MAX_BODY_BYTES, preHandler: handOver }, () => {});
  }
  routeUpgrades(host, `${prefix}/v1/ws`);
  host.addHook("preClose", async () => {
    setTimeout(() => underWay.forEach((socket) => socket.destroy()), FAREWELL_MS).unref();
    await app.close();
  });
}

/** A browser does not apply CORS to a WebSocket, so its rule that cookies need consent is applied here. */
function allowsOrigin({ headers }: FastifyRequest, reply: FastifyReply): boolean {
  const allowed = reply.getHeader("access-control-allow-origin");
  if (headers.cookie === undefined && allowed === "*") return true;
  const allowsCookies = String(reply.getHeader("access-control-allow-credentials")) === "true";
  return allowed === headers.origin && (headers.cookie === undefined || allowsCookies);
}

/** On a server that has no `upgrade` listener, an upgrade comes as a plain request, with the HTTP parser still reading. */
function takeSocket(response: ServerResponse, socket: Socket): Socket {
  response.detachSocket(socket);
  return socket.removeAllListeners("data");
}

/**
 * On a server that has one, upgrades bypass Fastify, so ours are taken out before any listener sees them. A listener of
 * our own would not do: the app's may answer every upgrade, and a first one makes Node treat the app's requests differently.
 */
function routeUpgrades(host: FastifyInstance, path: string): void {
  const { server } = host;
  const emit = server.emit.bind(server);
  server.emit = (event: string, ...given: unknown[]) => {
    const [raw, socket]: [IncomingMessage, Socket] = Object(given);
    if (event !== "upgrade" || pathOf(raw.url) !== path) return emit(event, ...given);
    const response = new ServerResponse(raw).once("finish", () => socket.destroySoon());
    response.assignSocket(socket.on("error", () => socket.destroy()));
    host.routing(raw, response);
    return true;
  };
}
