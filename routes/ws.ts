import type { Socket } from "node:net";
import type { WebSocket } from "@fastify/websocket";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { webSocketFraming } from "../src/feed/delivery/framing.ts";
import { stream } from "../src/feed/delivery/stream.ts";
import { Refusal } from "../src/model/errors.ts";
import { messageSchema } from "../src/model/messages.ts";
import type { Core } from "../src/server/core.ts";
import { feedQuerySchema, feedRequestOf, waitToValidate } from "./feed-query.ts";
import { REFUSALS, toRefusal, validate } from "./refusals.ts";

const Close = { SERVICE_RESTART: 1012, REFUSED: 4000, HALTED: 4503 } as const;
/** Each ping is answered, so a peer that pings and never reads would have its answers pile up. */
const MAX_UNREAD_PONGS = 1000;

export const wsRoute: FastifyPluginAsyncZod<{ core: Core; stallTimeoutMs: number }> = async (
  app,
  { core, stallTimeoutMs },
) => {
  app.route({
    method: "GET",
    url: "/v1/ws",
    // A browser cannot read a refused upgrade, so every refusal waits until the socket is open.
    config: { clearance: "feed", admitsItself: true },
    // The handler validates, once it knows whose turn that takes.
    validatorCompiler: () => () => true,
    schema: {
      tags: ["Feed"],
      summary: "The feed over WebSocket",
      description:
        "One message per text frame. A refusal is an `error` message and close code 4000 plus its HTTP status; a halt closes with 4503, and a shutdown with 1012.",
      querystring: feedQuerySchema,
      response: { 101: messageSchema.describe("Each text frame."), ...REFUSALS },
    },
    handler: () => {
      throw new Refusal("invalid_request", "This route needs a WebSocket client. With curl, try /v1/sse.");
    },
    wsHandler: async (webSocket, request) => {
      const { socket } = request.raw;
      dropIfDead(webSocket, socket, stallTimeoutMs);
      try {
        await request.admit();
        const { grant } = request;
        await waitToValidate(core, grant);
        const query = validate(feedQuerySchema, request.query);
        if ("error" in query) throw query.error;
        const subscription = await core.feed.subscribe(
          "ws",
          await feedRequestOf(core, { query: query.value, grant }),
          grant,
        );
        // Frames are built once for many subscribers, and go straight to the socket.
        const outlet = {
          socket,
          framing: webSocketFraming,
          stallTimeoutMs,
          isOpen: () => webSocket.readyState === webSocket.OPEN,
        };
        const ending = await stream(subscription, outlet);
        if (ending instanceof Refusal) throw ending;
        if (ending === "halted") webSocket.close(Close.HALTED, ending);
        else webSocket.close(Close.SERVICE_RESTART);
      } catch (error) {
        const refusal = toRefusal(error, request);
        webSocket.send(JSON.stringify(refusal.toMessage()));
        webSocket.close(Close.REFUSED + refusal.status, refusal.code);
      }
    },
  });
};

/** A ping may queue behind a backlog, so a socket that drains counts as alive too. */
function dropIfDead(webSocket: WebSocket, socket: Socket, timeoutMs: number): void {
  let [unanswered, unreadPongs] = [0, 0];
  const alive = (): void => void (unanswered = 0);
  webSocket.on("ping", () => {
    unreadPongs = socket.writableLength > 0 ? unreadPongs + 1 : 0;
    if (unreadPongs > MAX_UNREAD_PONGS) webSocket.terminate();
  });
  const timer = setInterval(() => (unanswered++ < 2 ? webSocket.ping() : webSocket.terminate()), timeoutMs / 2);
  webSocket.on("pong", alive);
  socket.on("drain", alive).once("close", () => clearInterval(timer));
  if (socket.destroyed) clearInterval(timer);
}
