import type { FastifyReply } from "fastify";
import type { Grant } from "../src/feed/feed.ts";
import { CHECKPOINT_LENGTH } from "../src/model/checkpoint.ts";
import { handovers } from "./handover.ts";

/** Long enough to collapse a crowd of readers, and short enough that a withdrawn token soon stops working. */
const MAX_AGE_SECONDS = 60;

/** A full page from a checkpoint in the log is the same whenever it is asked for, so caches may keep it: one per token. */
export function allowCaching(reply: FastifyReply, from: string, grant: Grant | undefined): void {
  // In another app, who may read a page can depend on anything, such as a cookie.
  if (from.length !== CHECKPOINT_LENGTH || handovers.has(reply.request.raw)) return;
  const maxAge = Math.min(MAX_AGE_SECONDS, Math.floor(((grant?.expiresAt ?? Infinity) - Date.now()) / 1000));
  if (maxAge > 0) reply.headers({ "cache-control": `public, max-age=${maxAge}`, vary: "Authorization, Origin" });
}
