import type { IncomingMessage } from "node:http";
import type { FastifyInstance, FastifyRequest } from "fastify";
import { symbols } from "pino";

export const pathOf = (url = ""): string => url.split("?", 1)[0]!;

/**
 * Keeps tokens, and the values of filters, out of the log of the app that a gateway is mounted in. Each request of this
 * context loses the query from its `url`. Gives the way to read the whole URL.
 */
export function hideTokensFromLog(host: FastifyInstance): (raw: IncomingMessage) => string {
  const wholeUrls = new WeakMap<IncomingMessage, string>();
  const makeLogger = host.childLoggerFactory;
  // Making its logger is the first that Fastify does with a request.
  host.setChildLoggerFactory((logger, bindings, options, raw) => {
    wholeUrls.set(raw, raw.url!);
    raw.url = pathOf(raw.url);
    const serializers = { ...Object(logger)[symbols.serializersSym], ...options.serializers };
    const { req: serialize }: { req?: (request: FastifyRequest) => unknown } = serializers;
    if (serialize) serializers.req = (request: FastifyRequest) => serialize(withoutTokens(request));
    return makeLogger.call(host, logger, bindings, { ...options, serializers }, raw);
  });
  return (raw) => wholeUrls.get(raw)!;
}

function withoutTokens(request: FastifyRequest): FastifyRequest {
  const headers = { ...request.headers, authorization: undefined, "sec-websocket-protocol": undefined };
  return Object.create(request, { headers: { value: headers }, query: { value: {} } });
}
