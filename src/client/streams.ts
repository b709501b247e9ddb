import type { Connection, Query } from "./connection.ts";
import { connectionFailed } from "./errors.ts";
import { DataLines } from "./text.ts";
import { readWebSocket } from "./web-socket.ts";

export type Transport = "sse" | "websocket";

/**
 * Over HTTP/1.1 a browser has six connections to an origin, for all its tabs, and each event stream would keep one.
 * WebSockets do not count. Elsewhere SSE is better, since it is read no faster than the program wants.
 */
export const defaultTransport = (): Transport =>
  "WebSocket" in globalThis && ("document" in globalThis || "importScripts" in globalThis) ? "websocket" : "sse";

const NO_WEB_SOCKETS =
  "WebSockets do not reach the gateway, so SSE is used. Over HTTP/1.1 a browser has room for only six such streams.";

/** Where a stream begins, and what it holds. */
export interface StreamCall {
  readonly query: Query;
  /** Beats `query.from`. */
  readonly after: string | undefined;
  readonly signal: AbortSignal | undefined;
}

/** Opens the streams of one subscription. */
export class Streams {
  readonly #connection: Connection;
  readonly #transport: Transport;
  readonly #warn: (warning: string) => void;

  constructor(connection: Connection, transport: Transport, warn: (warning: string) => void) {
    this.#connection = connection;
    this.#transport = transport;
    this.#warn = warn;
  }

  /** The texts of one stream's messages. It returns if the next should be opened at once, and otherwise throws. */
  async *open(call: StreamCall): AsyncGenerator<string[], void> {
    // Only SSE's header can resume a look at a named consumer.
    if (this.#transport === "websocket" && call.query.consumer === undefined) {
      if ((yield* this.#webSocket(call)) === "outrun") return;
      // A browser does not say why a WebSocket failed. This does, unless the gateway has just come back.
      for await (const _ of this.#events(call)) break;
      if ((yield* this.#webSocket(call)) === "outrun") return;
      this.#warn(NO_WEB_SOCKETS);
    }
    yield* this.#events(call);
  }

  async *#webSocket({ query, after, signal }: StreamCall): ReturnType<typeof readWebSocket> {
    const connection = this.#connection;
    const url = connection.urlOf("v1/ws", { ...query, from: after ?? query.from });
    const { idleTimeoutMs } = connection;
    return yield* readWebSocket({ url, token: await connection.token(), idleTimeoutMs, signal });
  }

  async *#events({ query, after, signal }: StreamCall): AsyncGenerator<string[], never> {
    const headers = after === undefined ? undefined : { "last-event-id": after };
    const lines = new DataLines();
    const call = { path: "v1/sse", query, headers, accept: "text/event-stream", signal };
    for await (const chunk of this.#connection.request(call)) yield lines.take(chunk);
    throw connectionFailed("The gateway closed the stream.");
  }
}
