import { createHmac } from "node:crypto";
import http from "node:http";
import type { ClientRequest, IncomingMessage } from "node:http";
import https from "node:https";
import { unescape } from "node:querystring";
import { TLSSocket } from "node:tls";
import type { FailedAttempt } from "./failures.ts";
import type { ConsumerRecord } from "./record.ts";
import { keyOf } from "./webhook-settings.ts";
import type { WebhookSettings } from "./webhook-settings.ts";

/** An answer's body is read only so that its connection can be used again, and is given up past either limit. */
const [MAX_ANSWER_BYTES, MAX_ANSWER_MS] = [64 << 10, 250];
const GONE = 410;
/** These speak of the endpoint, its login or the way to it, and not of the page. */
const NOT_ABOUT_THE_PAGE = new Set([401, 403, 404, 408, 429, 502, 503, 504]);
const LONGEST_PAUSE_MS = 86_400_000;

export type FailedPost = FailedAttempt & Pick<ConsumerRecord, "pause">;

interface Post {
  readonly id: string;
  readonly body: Buffer;
  readonly signal: AbortSignal;
  /** Asked once there is a connection, just before the first byte is written to it. */
  readonly maySend: () => boolean;
}

/**
 * Posts a page once, signed to the Standard Webhooks specification.
 * Gives what went wrong, if anything did, in words that hold nothing of the URL or the answer.
 */
export async function postSigned(settings: WebhookSettings, post: Post): Promise<FailedPost | undefined> {
  const { timeoutMs } = settings;
  const request = openRequest(settings, post);
  let timer: NodeJS.Timeout | undefined;
  const answer = await new Promise<IncomingMessage | string>((resolve) => {
    timer = setTimeout(resolve, timeoutMs, `The endpoint did not answer within ${timeoutMs} ms.`);
    request.on("error", ({ code }: NodeJS.ErrnoException) => resolve(`The request to the endpoint failed (${code}).`));
    request.on("response", resolve);
    whenConnected(request, () => (post.maySend() ? request.end(post.body) : request.destroy()));
  });
  clearTimeout(timer);
  if (typeof answer === "string") {
    request.destroy();
    return { message: answer, counts: false };
  }
  await discard(answer);
  if (!request.writableFinished) request.destroy();
  return judge(answer);
}

function openRequest({ url, secret, headers }: WebhookSettings, { id, body, signal }: Post): ClientRequest {
  const timestamp = Math.floor(Date.now() / 1000);
  const signature = createHmac("sha256", keyOf(secret)).update(`${id}.${timestamp}.`).update(body).digest("base64");
  const target = new URL(url);
  // Node would decode the login strictly, and throw at a % that begins no escape.
  const auth = target.username || target.password ? unescape(`${target.username}:${target.password}`) : undefined;
  target.username = target.password = "";
  return (target.protocol === "https:" ? https : http).request(target, {
    method: "POST",
    auth,
    signal,
    headers: {
      "content-type": "application/json",
      "user-agent": "tailrace",
      ...headers,
      "content-length": body.length,
      "webhook-id": id,
      "webhook-timestamp": timestamp,
      "webhook-signature": `v1,${signature}`,
    },
  });
}

function whenConnected(request: ClientRequest, send: () => void): void {
  request.once("socket", (socket) => {
    if (socket.connecting) socket.once(socket instanceof TLSSocket ? "secureConnect" : "connect", send);
    else send();
  });
}

function judge({ statusCode = 0, headers }: IncomingMessage): FailedPost | undefined {
  const kind = Math.floor(statusCode / 100);
  if (kind === 2) return undefined;
  const answered = `The endpoint answered ${statusCode}.`;
  if (statusCode === GONE) {
    return { message: `${answered} Nothing more is posted until a PUT or a seek.`, counts: false, pause: "gone" };
  }
  const message = kind === 3 ? `${answered} Redirects are not followed.` : answered;
  return { message, counts: !NOT_ABOUT_THE_PAGE.has(statusCode), pause: timeIn(headers["retry-after"]) };
}

/** `Retry-After` is a number of seconds, or a date. */
function timeIn(retryAfter = ""): number | undefined {
  const now = Date.now();
  const time = /^\d+(?:\.\d+)?$/.test(retryAfter) ? now + Number(retryAfter) * 1000 : Date.parse(retryAfter);
  return time > now ? Math.min(time, now + LONGEST_PAUSE_MS) : undefined;
}

function discard(answer: IncomingMessage): Promise<void> {
  let bytes = 0;
  const timer = setTimeout(() => answer.destroy(), MAX_ANSWER_MS);
  answer.on("data", ({ length }: Buffer) => (bytes += length) > MAX_ANSWER_BYTES && answer.destroy());
  return new Promise<void>((resolve) => answer.on("close", resolve)).finally(() => clearTimeout(timer));
}
