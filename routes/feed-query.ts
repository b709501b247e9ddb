import { z } from "zod";
import type { Consumer } from "../src/consumers/consumer.ts";
import { consumerName } from "../src/consumers/settings.ts";
import type { FeedRequest, Grant } from "../src/feed/feed.ts";
import { filterSpecSchema } from "../src/feed/filters/filter-spec.ts";
import { Refusal } from "../src/model/errors.ts";
import type { Core } from "../src/server/core.ts";

/** A consumer has its own values for these, so a request that names one may not give them. */
const OWN_PARAMETERS = ["from", ...filterSpecSchema.keyof().options] as const;

/** A parameter that is not a list may be repeated only with the same value. */
const single = z
  .union([z.string(), z.array(z.string())])
  .transform((given) => [...new Set([given].flat().map((text) => text.trim()))].filter(Boolean))
  .refine((values) => values.length <= 1, { error: "is given more than once" })
  .transform(([value]) => value);

export const fromSchema = single
  .transform((from) => (/^(?:now|earliest|snapshot)$/i.test(from ?? "") ? from?.toLowerCase() : from))
  .describe(
    "`now`, `earliest`, `snapshot`, a time such as `2027-01-04T12:00:00Z`, or a checkpoint: everything after it.",
  );

export const defaultFrom = ({ sync }: { sync?: boolean }): string => (sync ? "snapshot" : "now");

/** What all three transports take. */
export const feedQuerySchema = z.strictObject({
  from: fromSchema
    .optional()
    .describe("`now` (the default without `sync`), `earliest`, `snapshot`, a time, or a checkpoint."),
  ...filterSpecSchema.shape,
  consumer: z
    .string({ error: "is given more than once" })
    .pipe(consumerName)
    .optional()
    .describe("A named consumer, in place of all the above. Only a page moves it: a stream just looks."),
  token: z.string().optional().describe("For clients that cannot set `Authorization: Bearer`."),
});

interface Asking {
  readonly query: z.output<typeof feedQuerySchema>;
  readonly grant: Grant | undefined;
}

/**
 * A long filter takes a millisecond to validate, and a token may send a hundred at once, so a JWT's request is validated
 * in a turn of that token. It waits in a seat, which bounds the queue. @throws Refusal
 */
export async function waitToValidate({ feed: { shares } }: Core, grant: Grant | undefined): Promise<void> {
  if (grant === undefined) return;
  const share = shares.of(grant);
  const leave = shares.takeSeat(share);
  await share.turn(true);
  leave();
}

/** The consumer that a request names, if it names one. @throws Refusal */
export async function consumerOf({ consumers }: Core, { query }: Asking): Promise<Consumer | undefined> {
  if (query.consumer === undefined) return undefined;
  const other = OWN_PARAMETERS.find((name) => query[name] === true || Object.keys(query[name] ?? {}).length > 0);
  if (other === undefined) return consumers.get(query.consumer);
  throw new Refusal(
    "invalid_request",
    `${other}: cannot be given with consumer, which has its own position and filter. Change those with PUT or seek.`,
  );
}

/** What a request asks of the feed. @throws Refusal */
export async function feedRequestOf(core: Core, request: Asking): Promise<FeedRequest> {
  if (request.grant && request.query.consumer !== undefined) {
    throw new Refusal("forbidden", "A JWT opens no stream of a named consumer. Pull its pages from /v1/changes.");
  }
  const record = (await consumerOf(core, request))?.stored.current;
  if (record) return { ...record.settings, from: record.checkpoint };
  return { ...request.query, from: request.query.from ?? defaultFrom(request.query) };
}
