import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { pageBytes } from "../src/consumers/page.ts";
import { catchUp } from "../src/feed/barrier.ts";
import { pageBody, readPage } from "../src/feed/delivery/page.ts";
import { plainCheckpoint } from "../src/feed/sealed-checkpoint.ts";
import { decodeCheckpoint } from "../src/model/checkpoint.ts";
import { pageSchema } from "../src/model/messages.ts";
import { integer } from "../src/model/units.ts";
import type { Core } from "../src/server/core.ts";
import { barrierRoute } from "./barrier.ts";
import { consumerOf, feedQuerySchema, feedRequestOf, waitToValidate } from "./feed-query.ts";
import { allowCaching } from "./page-caching.ts";
import { REFUSALS } from "./refusals.ts";
import { sendFromShare, waitForShare } from "./unread-answers.ts";

/** A request that waits for a barrier has no seat yet, so it does not wait long. */
const UNTIL_MS = 15_000;

const querySchema = feedQuerySchema.extend({
  limit: integer(1, 100_000).prefault(1000).describe("The most messages in the page."),
  maxBytes: pageBytes.prefault(4_000_000).describe("The largest page, though it always has room for one message."),
  waitMs: integer(0, 300_000).prefault(0).describe("How long to wait for a change if there is none."),
  until: z
    .string({ error: "is given more than once" })
    .optional()
    .describe(
      "A barrier's checkpoint. `waitMs` is then how long to wait for the log to reach it, and not for a change.",
    ),
});

export const changesRoute: FastifyPluginAsyncZod<{ core: Core }> = async (app, { core }) => {
  await app.register(barrierRoute, { core });
  app.get(
    "/v1/changes",
    {
      config: { clearance: "feed", consumerIn: "query" },
      exposeHeadRoute: false,
      preValidation: ({ grant }) => waitToValidate(core, grant),
      schema: {
        tags: ["Feed"],
        summary: "One page of the feed",
        description:
          "Pass the page's `checkpoint` as the next `from`. An empty page advances it too. With `consumer`, the gateway keeps the position: acknowledge each page that has a `lease`.",
        querystring: querySchema,
        response: { 200: pageSchema, ...REFUSALS },
      },
    },
    async (request, reply) => {
      const { until } = request.query;
      if (until) {
        await catchUp(
          core.feed,
          decodeCheckpoint(plainCheckpoint(until)).count,
          Math.min(request.query.waitMs, UNTIL_MS),
        );
        request.query.waitMs = 0;
      }
      const consumer = await consumerOf(core, request);
      if (consumer) {
        await waitForShare(core.feed.shares, reply);
        const left = new AbortController();
        reply.raw.once("close", () => reply.raw.writableEnded || left.abort());
        if (request.raw.socket.destroyed) left.abort();
        const waitMs = Math.min(request.query.waitMs, (request.grant?.expiresAt ?? Infinity) - Date.now());
        const { page, lease } = await consumer.pull({ ...request.query, waitMs }, left.signal);
        return sendFromShare(core.feed.shares, reply, pageBody(page, lease));
      }
      const asked = await feedRequestOf(core, request);
      const subscription = await core.feed.subscribe("poll", asked, request.grant);
      reply.raw.once("close", () => subscription.end("left"));
      if (request.raw.socket.destroyed) subscription.end("left");
      const { reader } = subscription;
      const start = reader?.address ?? 0;
      const page = await readPage(subscription, request.query);
      // The reader of a full page has gone further than the page.
      if (reader && page.checkpoint) core.pollers.move(asked.from, page.checkpoint, page.full ? start : reader.address);
      if (page.full) allowCaching(reply, asked.from, request.grant);
      sendFromShare(core.feed.shares, reply, pageBody(page));
    },
  );
};
