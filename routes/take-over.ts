import type { OutgoingHttpHeaders, ServerResponse } from "node:http";
import type { FastifyReply } from "fastify";

/** Takes the answer from Fastify, which would otherwise drop the headers that its hooks have set, CORS among them. */
export function keepHeaders(reply: FastifyReply): ServerResponse {
  const { raw } = reply.hijack();
  for (const [name, value] of Object.entries(reply.getHeaders())) raw.setHeader(name, value ?? "");
  return raw;
}

/** Answers 200 past Fastify. */
export function takeOver(reply: FastifyReply, headers: OutgoingHttpHeaders): ServerResponse {
  const raw = keepHeaders(reply);
  // The body has either a length or the connection to itself, so it never needs chunks.
  raw.removeHeader("transfer-encoding");
  return raw.writeHead(200, headers);
}

/** Writes JSON from where it lies in the log, which Fastify would first copy into one buffer. */
export function sendPieces(reply: FastifyReply, pieces: Buffer[]): void {
  const length = pieces.reduce((sum, piece) => sum + piece.length, 0);
  const raw = takeOver(reply, { "content-type": "application/json; charset=utf-8", "content-length": length });
  raw.cork();
  for (const piece of pieces) raw.write(piece);
  raw.end();
}
