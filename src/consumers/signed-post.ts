import { createHmac } from "node:crypto";
import http from "node:http";
import type { IncomingMessage } from "node:http";
import https from "node:https";
import type { Delivery } from "./record.ts";
import { keyOf } from "./settings.ts";
import type { WebhookSettings } from "./settings.ts";

/** An answer's body is read only so that its connection can be used again, and is given up past either limit. */
const [MAX_ANSWER_BYTES, MAX_ANSWER_MS] = [64 << 10, 250];

/**
 * Posts a delivery once, signed to the Standard Webhooks specification.
 * Gives what went wrong, if anything did, in words that hold nothing of the URL or the answer.
 */
export async function postSigned(
  { url, secret, timeoutMs }: WebhookSettings,
  { id, body }: Delivery,
  signal: AbortSignal,
): Promise<string | undefined> {
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac("sha256", keyOf(secret)).update(`${id}.${timestamp}.`).update(body).digest("base64");
  const headers = {
    "content-type": "application/json",
    "content-length": body.length,
    "user-agent": "tailrace",
    "webhook-id": id,
    "webhook-timestamp": timestamp,
    "webhook-signature": `v1,${signature}`,
  };
  const target = new URL(url);
  const request = (target.protocol === "https:" ? https : http).request(target, { method: "POST", headers, signal });
  let timer: NodeJS.Timeout | undefined;
  const answer = await new Promise<IncomingMessage | string>((resolve) => {
    timer = setTimeout(resolve, timeoutMs, `The endpoint did not answer within ${timeoutMs} ms.`);
    request.on("error", ({ code }: NodeJS.ErrnoException) => resolve(`The request to the endpoint failed (${code}).`));
    request.on("response", resolve).end(body);
  });
  clearTimeout(timer);
  if (typeof answer === "string") {
    request.destroy();
    return answer;
  }

  await discard(answer);
  if (!request.writableFinished) request.destroy();
  const { statusCode = 0 } = answer;
  const kind = Math.floor(statusCode / 100);
  if (kind === 2) return undefined;
  return `The endpoint answered ${statusCode}.${kind === 3 ? " Redirects are not followed." : ""}`;
}

function discard(answer: IncomingMessage): Promise<void> {
  let bytes = 0;
  const timer = setTimeout(() => answer.destroy(), MAX_ANSWER_MS);
  answer.on("data", ({ length }: Buffer) => (bytes += length) > MAX_ANSWER_BYTES && answer.destroy());
  return new Promise<void>((resolve) => answer.on("close", resolve)).finally(() => clearTimeout(timer));
}
