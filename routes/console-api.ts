import type { FastifyPluginAsyncZod } from "fastify-type-provider-zod";
import { z } from "zod";
import { Browsing } from "../src/feed/browse/browse.ts";
import { wholeValueOf } from "../src/feed/browse/line.ts";
import { PLACE_PATTERN, parsePlace } from "../src/feed/browse/place.ts";
import type { Feed } from "../src/feed/feed.ts";
import { filterSpecSchema } from "../src/feed/filters/filter-spec.ts";
import type { FilterSpec } from "../src/feed/filters/filter-spec.ts";
import type { Filter } from "../src/feed/filters/filter.ts";
import { warningsFor } from "../src/feed/filters/warnings.ts";
import { checkpointAtTime } from "../src/feed/seek-time.ts";
import type { Passage, Visit } from "../src/model/console-lines.ts";
import { Refusal } from "../src/model/errors.ts";
import type { Gatekeeper } from "../src/server/access/gatekeeper.ts";
import type { Config } from "../src/server/config/config.ts";
import type { Core } from "../src/server/core.ts";

const place = z.string().regex(PLACE_PATTERN).transform(parsePlace);

/** With neither a place nor a time, the passage ends where the log does. */
const passageSchema = filterSpecSchema.extend({
  after: place.optional(),
  before: place.optional(),
  beforeMs: z.coerce.number().optional(),
});

const valueSchema = z.object({ place, image: z.enum(["before", "after"]), column: z.string() });

interface Options {
  readonly core: Core;
  readonly config: Config;
  readonly gatekeeper: Gatekeeper;
}

function filterFor(feed: Feed, spec: FilterSpec): Filter {
  if (feed.log.tip === undefined) throw new Refusal("unavailable", "The gateway has yet to reach its source.");
  const filter = feed.filterOf(spec);
  filter.assertCapturedBy(feed.capture);
  return filter;
}

/** The last checkpoint before a time, or the log's last. @throws Refusal */
async function checkpointBefore(feed: Feed, ms: number | undefined): Promise<string> {
  const latest = feed.log.tip!.checkpoint;
  if (ms === undefined) return latest;
  return checkpointAtTime(feed, feed.shares.of(undefined), ms * 1000, 0).catch((error: unknown) => {
    if (!(error instanceof Refusal)) throw error;
    if (error.code === "checkpoint_ahead") return latest;
    throw new Refusal("invalid_request", "The log does not reach back to that time.");
  });
}

/** What only the console asks. It is left out of the reference, and may change with any release. */
export const consoleApi: FastifyPluginAsyncZod<Options> = async (app, { core: { feed }, config, gatekeeper }) => {
  app.get("/console/visit", { schema: { hide: true } }, async ({ headers }): Promise<Visit> => {
    const source = config.followUrl === undefined ? "mysql" : "publisher";
    if (gatekeeper.hasCredentials && config.adminToken.length === 0) return { source, admin: "not_configured" };
    const caller = { authorization: headers.authorization, inQuery: undefined, consumer: undefined, scope: undefined };
    return gatekeeper.admit("admin", caller).then(
      () => ({ source, admin: "granted" }),
      () => ({ source, admin: "needs_token" }),
    );
  });

  app.get(
    "/console/changes",
    { schema: { hide: true, querystring: passageSchema } },
    async ({ query: { after, before, beforeMs, ...spec } }): Promise<Passage> => {
      const filter = filterFor(feed, spec);
      const browsing = new Browsing(feed, filter);
      if (after) return browsing.after(after);
      if (before) return browsing.before(before);
      const passage = await browsing.before(await browsing.placeOf(await checkpointBefore(feed, beforeMs)));
      return { ...passage, warnings: warningsFor(filter, feed.log.tables, feed.log.end) };
    },
  );

  app.get("/console/value", { schema: { hide: true, querystring: valueSchema } }, async ({ query }, reply) => {
    const found = await new Browsing(feed, filterFor(feed, {})).changeAt(query.place);
    const value = found && wholeValueOf(found, query.image, query.column);
    if (value === undefined) throw new Refusal("not_found", "The log has no such value.");
    return reply.type("application/json").send(value);
  });
};
