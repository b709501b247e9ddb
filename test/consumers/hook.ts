import { randomBytes } from "node:crypto";
import type { ServerResponse } from "node:http";
import { text } from "node:stream/consumers";
import { Webhook } from "standardwebhooks";
import { onTestFinished } from "vitest";
import { until } from "../support/gateway.ts";
import { serve } from "./endpoint.ts";
import { idsOf } from "./shop.ts";

export const newSecret = () => `whsec_${randomBytes(32).toString("base64")}`;
export const ok = (response: ServerResponse) => response.end();
export const failing = (response: ServerResponse) => response.writeHead(503).end();

/** A consumer, and the endpoint that it posts to. */
export async function startHook(
  newConsumer,
  answer: (response: ServerResponse, page: any) => unknown = ok,
  { webhook = {}, ...filter }: any = {},
) {
  const endpoint = { answer, secret: newSecret(), posts: [] as any[], headers: {} };
  const origin = await serve(async (request, response) => {
    const [body, { headers, url }] = [await text(request).catch(() => ""), request];
    if (!request.complete) return;
    const page = new Webhook(endpoint.secret).verify(body, headers as any);
    endpoint.posts.push({ id: headers["webhook-id"], body, page, url });
    endpoint.headers = headers;
    endpoint.answer(response, page);
  });
  const settings = (changed = {}) => ({
    tables: "shop.orders",
    ...filter,
    webhook: { url: `${origin}/hook?key=in-the-url`, secret: endpoint.secret, ...webhook, ...changed },
  });
  const consumer = await newConsumer(settings());
  onTestFinished(() =>
    consumer.remove().then(
      () => {},
      () => {},
    ),
  );
  const messages = () => [...new Map(endpoint.posts.map(({ id, page }) => [id, page.messages])).values()].flat();
  return Object.assign(endpoint, {
    origin,
    consumer,
    settings,
    messages,
    ids: () => idsOf(messages()),
    error: async () => (await consumer.get()).lastError?.message,
    settled: () => until(async () => (await consumer.get()).lagBytes === 0),
  });
}
