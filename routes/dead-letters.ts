import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import type { ListedLetter } from "../src/consumers/dead-letters.ts";
import { consumerName } from "../src/consumers/settings.ts";
import { listFraming } from "../src/feed/delivery/framing.ts";
import { deadLettersSchema } from "../src/model/status.ts";
import { integer } from "../src/model/units.ts";
import type { Core } from "../src/server/core.ts";
import { REFUSALS } from "./refusals.ts";
import { sendPieces } from "./take-over.ts";

const tags = ["Consumers"];
const admin = { clearance: "admin" } as const;
const params = z.object({ name: consumerName, id: z.string() });

const querySchema = z.strictObject({
  after: integer(0).prefault(0).describe("The `next` of the page before."),
  limit: integer(1, 1000).prefault(100).describe("The most letters in the page, which also ends at about 4 MB."),
  token: z.string().optional().describe("For clients that cannot set `Authorization: Bearer`."),
});

/** The messages go out as they were stored, since parsing them could round a number. */
function listBody(letters: readonly ListedLetter[], next: string | undefined): Buffer[] {
  const items = letters.flatMap(({ messages, ...facts }, index) => [
    Buffer.from(`${index > 0 ? "," : ""}${JSON.stringify(facts).slice(0, -1)},"messages":[`),
    ...listFraming(messages),
    Buffer.from("]}"),
  ]);
  return [Buffer.from('{"deadLetters":['), ...items, Buffer.from(next ? `],"next":"${next}"}` : "]}")];
}

export const deadLetterRoutes: FastifyPluginAsyncZod<{ core: Core }> = async (app, { core: { consumers } }) => {
  app.get(
    "/v1/consumers/:name/dead-letters",
    {
      schema: {
        tags,
        summary: "The transactions that a consumer has set aside, oldest first",
        params: params.pick({ name: true }),
        querystring: querySchema,
        response: { 200: deadLettersSchema, ...REFUSALS },
      },
    },
    async ({ params: { name }, query: { after, limit } }, reply) => {
      const { letters, next } = await (await consumers.get(name)).deadLetters.list(after, limit);
      sendPieces(reply, listBody(letters, next));
    },
  );

  app.post(
    "/v1/consumers/:name/dead-letters/:id/retry",
    {
      config: admin,
      schema: {
        tags,
        summary: "Deliver a dead letter again",
        description:
          "It becomes the next page, with `deadLetter` on each message, and is gone once that is acknowledged.",
        params,
        response: { 200: z.object({ retrying: z.literal(true) }), ...REFUSALS },
      },
    },
    async ({ params: { name, id } }) => {
      await (await consumers.get(name)).deadLetters.retry(id);
      return { retrying: true as const };
    },
  );

  app.delete(
    "/v1/consumers/:name/dead-letters/:id",
    {
      config: admin,
      schema: { tags, summary: "Discard a dead letter", params, response: { 204: z.undefined(), ...REFUSALS } },
    },
    async ({ params: { name, id } }, reply) => {
      await (await consumers.get(name)).deadLetters.discard(id);
      return reply.code(204).send();
    },
  );
};
