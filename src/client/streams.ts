import { sleep } from "./connection.ts";
import type { Connection, Query } from "./connection.ts";
import { connectionFailed } from "./errors.ts";
import { DataLines } from "./text.ts";
import type { CheckpointMessage } from "./types.ts";
import { readWebSocket } from "./web-socket.ts";

export type Transport = "sse" | "websocket";

/** Over HTTP/1.1 a browser has six connections to an origin, and an event stream keeps one. A WebSocket does not. */
const MOST_EVENT_STREAMS = 3;
/** Subscriptions beyond those catch up this often, and keep no connection in between. */
const TURN_MS = 1000;
const NO_WEB_SOCKETS = `WebSockets do not reach the gateway, so only ${MOST_EVENT_STREAMS} subscriptions get changes at once, and others each second.`;

/** How many event streams this page keeps open, by origin. */
const eventStreams = new Map<string, number>();

const isBrowser = (): boolean => "document" in globalThis || "importScripts" in globalThis;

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
  readonly #warn: (warning: string) => void;
  readonly #wantsWebSocket: boolean;
  readonly #sharesConnections: boolean;
  #hasFallenBack = false;

  /** Outside a browser SSE is the better default, since it is read no faster than the program wants. */
  constructor(
    connection: Connection,
    options: { transport?: Transport; fetch?: unknown },
    warn: (warning: string) => void,
  ) {
    const { transport = isBrowser() && !options.fetch ? "websocket" : "sse" } = options;
    this.#connection = connection;
    this.#warn = warn;
    this.#wantsWebSocket = transport === "websocket";
    this.#sharesConnections = isBrowser() && options.transport !== "sse";
  }

  /** The texts of one stream's messages. It returns if the next should be opened at once, and otherwise throws. */
  async *open(call: StreamCall): AsyncGenerator<string[], void> {
    // Only SSE's header can resume a look at a named consumer.
    if (this.#wantsWebSocket && !this.#hasFallenBack && call.query.consumer === undefined) {
      if ((yield* this.#webSocket(call)) === "outrun") return;
      // A browser does not say why a WebSocket failed. This does, unless the gateway has just come back.
      for await (const _ of this.#events(call)) break;
      if ((yield* this.#webSocket(call)) === "outrun") return;
      call.signal?.throwIfAborted();
      this.#warn(NO_WEB_SOCKETS);
      this.#hasFallenBack = true;
    }
    try {
      yield* this.#sharesConnections ? this.#sharedEvents(call) : this.#events(call);
    } catch (error) {
      this.#hasFallenBack = false;
      throw error;
    }
  }

  async *#sharedEvents(call: StreamCall): AsyncGenerator<string[], void> {
    const { origin } = this.#connection.urlOf("");
    const countOpen = (): number => eventStreams.get(origin) ?? 0;
    if (countOpen() < MOST_EVENT_STREAMS) {
      eventStreams.set(origin, countOpen() + 1);
      try {
        return yield* this.#events(call);
      } finally {
        eventStreams.set(origin, countOpen() - 1);
      }
    }
    for await (const texts of this.#events(call)) {
      yield texts;
      if (texts.some(saysNothingIsComing)) break;
    }
    await sleep(TURN_MS, call.signal);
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

function saysNothingIsComing(text: string): boolean {
  if (!text.startsWith('{"type":"checkpoint"')) return false;
  const { upToDate, state }: CheckpointMessage = JSON.parse(text);
  // After a halted checkpoint come the rest of the log, and then the halt.
  return upToDate || (state !== "streaming" && state !== "halted");
}
