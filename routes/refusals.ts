import type { FastifyError, FastifyReply, FastifyRequest, FastifySchemaCompiler } from "fastify";
import { z } from "zod";
import { Refusal } from "../src/model/errors.ts";
import { toHalt } from "../src/model/halts.ts";
import { errorSchema } from "../src/model/messages.ts";
import { unknownName } from "../src/model/nearest.ts";

export const MAX_BODY_BYTES = 256 << 10;

/** For the `response` of any route. */
export const REFUSALS = { "4xx": errorSchema, "5xx": errorSchema };

/** Validates with zod, and words the first problem for the person who typed the request. */
export const validatorCompiler: FastifySchemaCompiler<z.ZodType> =
  ({ schema }) =>
  (input: unknown) =>
    validate(schema, input);

export function validate<T>(schema: z.ZodType<T>, input: unknown): { value: T } | { error: Refusal } {
  const parsed = schema.safeParse(input ?? {});
  if (parsed.success) return { value: parsed.data };
  const issue = parsed.error.issues[0]!;
  const field = issue.path.filter((step) => typeof step === "string").join(".");
  const isMisspelt = issue.code === "unrecognized_keys" && field === "" && schema instanceof z.ZodObject;
  const message = isMisspelt
    ? unknownName("parameter", issue.keys[0] ?? "", Object.keys(schema.shape))
    : `${field || "The request"}: ${issue.message}`;
  return { error: new Refusal("invalid_request", message) };
}

/** An unexpected error is logged without its message, which could quote a row. */
export function toRefusal(error: unknown, request: FastifyRequest): Refusal {
  if (error instanceof Refusal) return error;
  const { statusCode = 500, message }: Partial<FastifyError> = error instanceof Error ? error : {};
  if (statusCode === 413)
    return new Refusal("request_too_large", `A request body may have at most ${MAX_BODY_BYTES} bytes.`);
  if (statusCode < 500) return new Refusal(statusCode === 404 ? "not_found" : "invalid_request", message);
  request.log.error({ route: request.routeOptions.url, ...toHalt(error).details }, "A request failed.");
  return new Refusal("internal");
}

export function sendRefusal(refusal: Refusal, reply: FastifyReply): FastifyReply {
  const message = refusal.toMessage();
  if (refusal.status === 401) reply.header("www-authenticate", "Bearer");
  if (message.retryable) reply.header("retry-after", Math.ceil((refusal.extras.retryAfterMs ?? 1000) / 1000));
  // Node no longer looks after a socket that asked for an upgrade, so it would stay open and hold up a shutdown.
  const { headers, socket } = reply.request.raw;
  if (headers.upgrade !== undefined) reply.header("connection", "close").raw.once("finish", () => socket.destroySoon());
  return reply.code(refusal.status).type("application/json").send(JSON.stringify(message));
}
