import type { FastifyReply } from "fastify";
import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { sseFraming } from "../src/feed/delivery/framing.ts";
import { say, stream } from "../src/feed/delivery/stream.ts";
import type { Outlet } from "../src/feed/delivery/stream.ts";
import { Refusal } from "../src/model/errors.ts";
import { messageSchema } from "../src/model/messages.ts";
import type { Core } from "../src/server/core.ts";
import { feedQuerySchema, feedRequestOf, waitToValidate } from "./feed-query.ts";
import { REFUSALS, sendRefusal, toRefusal } from "./refusals.ts";
import { takeOver } from "./take-over.ts";

/** How soon an EventSource comes back. */
const RETRY_MS = 1000;

export const sseRoute: FastifyPluginAsyncZod<{ core: Core; stallTimeoutMs: number }> = async (
  app,
  { core, stallTimeoutMs },
) => {
  /** The body runs until the connection closes, so that shared frames need no chunk headers around them. */
  function open(reply: FastifyReply): Outlet {
    takeOver(reply, {
      "content-type": "text/event-stream; charset=utf-8",
      "cache-control": "no-store, no-transform",
      "x-accel-buffering": "no",
      connection: "close",
    }).flushHeaders();
    const { socket } = reply.request.raw;
    socket.write(`retry: ${RETRY_MS}\n`);
    return { socket, framing: sseFraming, stallTimeoutMs, isOpen: () => socket.writable };
  }

  function close(reply: FastifyReply, outlet: Outlet, refusal: Refusal | undefined): void {
    if (refusal) say(outlet, refusal.toMessage());
    reply.request.raw.socket.setTimeout(stallTimeoutMs);
    reply.raw.end();
  }

  app.get(
    "/v1/sse",
    {
      config: { clearance: "feed" },
      exposeHeadRoute: false,
      preValidation: ({ grant }) => waitToValidate(core, grant),
      schema: {
        tags: ["Feed"],
        summary: "The feed as server-sent events",
        description: "One message per event, with its checkpoint as the `id`, so an EventSource resumes by itself.",
        querystring: feedQuerySchema,
        headers: z.looseObject({ "last-event-id": z.string().optional().describe("A checkpoint. It beats `from`.") }),
        response: {
          200: { description: "Each event's `data`.", content: { "text/event-stream": { schema: messageSchema } } },
          ...REFUSALS,
        },
      },
      // Any status but 200 ends an EventSource for good.
      errorHandler(error, request, reply) {
        const refusal = toRefusal(error, request);
        if (refusal.toMessage().retryable) close(reply, open(reply), refusal);
        else sendRefusal(refusal, reply);
      },
    },
    async (request, reply) => {
      const asked = await feedRequestOf(core, request);
      const from = request.headers["last-event-id"] || asked.from;
      const subscription = await core.feed.subscribe("sse", { ...asked, from }, request.grant);
      const outlet = open(reply);
      const ending = await stream(subscription, outlet).catch((error: unknown) => toRefusal(error, request));
      close(reply, outlet, ending instanceof Refusal ? ending : undefined);
    },
  );
};
