import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { FastifyReply } from "fastify";

/** Answers 200 past Fastify, which would otherwise drop the headers that its hooks have set, CORS among them. */
export function takeOver(reply: FastifyReply, headers: OutgoingHttpHeaders): ServerResponse {
  const { raw } = reply.hijack();
  for (const [name, value] of Object.entries(reply.getHeaders())) raw.setHeader(name, value ?? "");
  // The body has either a length or the connection to itself, so it never needs chunks.
  raw.removeHeader("transfer-encoding");
  return raw.writeHead(200, headers);
}
