import { TailraceError, connectionFailed } from "./errors.ts";

/** A WebSocket cannot be told to wait. Past so many unread characters it is closed, and opened again once they are read. */
const MOST_UNREAD = 8 << 20;
/** The gateway closes with this plus the HTTP status of its refusal. */
const REFUSED = 4000;

/** The part of the browser's class that is used here. */
interface Socket {
  addEventListener(type: "message", listener: (event: { data: string }) => void): void;
  addEventListener(type: "close", listener: (event: { code: number }) => void): void;
  close(): void;
}

export interface SocketCall {
  readonly url: URL;
  readonly token: string;
  readonly idleTimeoutMs: number;
  readonly signal: AbortSignal | undefined;
}

/** `unopened`: no message came, so the way may have no WebSockets. `outrun`: the reader fell behind, and nothing failed. */
export type SocketEnding = "unopened" | "outrun";

/** Gives the messages of one WebSocket, as many at a time as have arrived. @throws TailraceError */
export async function* readWebSocket(call: SocketCall): AsyncGenerator<string[], SocketEnding> {
  const { url, idleTimeoutMs, signal } = call;
  signal?.throwIfAborted();
  const socket = open(call);
  const unread: string[] = [];
  let [length, hasOpened] = [0, false];
  let refusal: string | undefined;
  let ending: TailraceError | "outrun" | undefined;
  let wake = (): void => {};
  const end = (why: NonNullable<typeof ending>): void => {
    ending ??= why;
    socket.close();
    wake();
  };
  const fail = (what: string): void => end(connectionFailed(`The connection to ${url.origin} ${what}.`));
  const abort = (): void => fail("was aborted");

  socket.addEventListener("message", ({ data }) => {
    hasOpened = true;
    // Its status comes with the close.
    if (data.startsWith('{"type":"error"')) return void (refusal = data);
    unread.push(data);
    if ((length += data.length) > MOST_UNREAD) end("outrun");
    wake();
  });
  socket.addEventListener("close", ({ code }) => {
    if (refusal === undefined) fail("was closed");
    else end(new TailraceError(JSON.parse(refusal), { status: code > REFUSED ? code - REFUSED : undefined }));
  });
  signal?.addEventListener("abort", abort);
  try {
    for (;;) {
      if (unread.length > 0) {
        length = 0;
        yield unread.splice(0);
      } else if (ending === undefined) {
        const timer = setTimeout(fail, idleTimeoutMs, `was silent for ${idleTimeoutMs} ms`);
        await new Promise<void>((resolve) => (wake = resolve));
        clearTimeout(timer);
      } else if (ending === "outrun") return ending;
      else if (hasOpened) throw ending;
      else return "unopened";
    }
  } finally {
    signal?.removeEventListener("abort", abort);
    socket.close();
  }
}

/** The token goes as a subprotocol, since a browser can set no other header, and proxies log URLs. */
function open({ url, token }: SocketCall): Socket {
  const { WebSocket }: { WebSocket?: new (url: string, protocols: string[]) => Socket } = Object(globalThis);
  if (!WebSocket) throw new TypeError('This runtime has no WebSocket. Use Node 22 or later, or transport: "sse".');
  const encoded = btoa(token).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return new WebSocket(url.href.replace(/^http/, "ws"), token ? ["tailrace", `bearer.${encoded}`] : []);
}
