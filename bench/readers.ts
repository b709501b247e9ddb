import { once } from "node:events";
import { connect } from "node:net";
import { WebSocket } from "ws";
import { FINISH } from "./bench.ts";

/** The finish lies within this many bytes of the end of what has been sent. */
const TAIL = 1024;
/** Enough for the finish, or the end of a page, that two reads cut in two. */
const OVERLAP = 100;
/** In a message, no more than its closing and a snapshot's progress follow the finish. */
const MESSAGE_TAIL = 256;
const inbox = Buffer.allocUnsafe(1 << 20);

const UPGRADE =
  "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGFpbHJhY2UgYmVuY2ggMQ==\r\n";

/** A subscriber that only takes bytes off its socket, so that a thousand of them fit beside the server under test. */
export const drainSocket = (port: number, path: string) =>
  drain(port, `GET ${path} HTTP/1.1\r\nHost: localhost\r\n${path.includes("/ws") ? UPGRADE : ""}\r\n`);

/** @param nextRequest Given the last bytes so far, says what to send, if anything. */
function drain(port: number, request: string, nextRequest?: (tail: string) => string | undefined) {
  const [opening, finishing] = [withResolver<void>(), withResolver<number>()];
  let [bytes, tail] = [0, ""];
  const socket = connect({
    port,
    host: "127.0.0.1",
    onread: {
      buffer: inbox,
      callback(length) {
        if (bytes === 0) opening.resolve();
        bytes += length;
        tail = tail.slice(-OVERLAP) + inbox.toString("latin1", Math.max(length - TAIL, 0), length);
        if (tail.includes(FINISH)) finishing.resolve(bytes);
        const next = nextRequest?.(tail);
        if (next) socket.write(next);
        return true;
      },
    },
  });
  socket.write(request);
  const cut = once(socket, "close").then(() =>
    Promise.reject(new Error(`${request.split(" ")[1]} ended after ${bytes} bytes: ${tail}`)),
  );
  const finished = Promise.race([finishing.promise, cut]).finally(() => socket.destroy());
  return { opened: Promise.race([opening.promise, cut]), finished };
}

/** A stock WebSocket client, which hands over each message. */
export function readMessages(url: string, onMessage: (message: Buffer) => void = () => {}) {
  const socket = new WebSocket(url);
  const finished = new Promise<void>((resolve, reject) => {
    socket.on("message", (message: Buffer) => {
      onMessage(message);
      if (message.includes(FINISH, Math.max(message.length - MESSAGE_TAIL, 0))) resolve();
    });
    socket.on("close", (code) => reject(new Error(`${url} closed with ${code}`))).on("error", reject);
  }).finally(() => socket.terminate());
  return { opened: once(socket, "open"), finished };
}

/** Pages to the end of the log on one connection, looking only at each page's last bytes. */
export function drainPages(port: number, parameters: string) {
  const ask = (from: string) => `GET /v1/changes?from=${from}&${parameters} HTTP/1.1\r\nHost: localhost\r\n\r\n`;
  return drain(port, ask("earliest"), (tail) => {
    const next = /"checkpoint":"([\w-]+)","upToDate":\w+}$/.exec(tail.slice(-OVERLAP));
    return next ? ask(next[1]) : undefined;
  }).finished;
}

function withResolver<T>() {
  let resolve!: (value: T) => void;
  return { promise: new Promise<T>((settle) => (resolve = settle)), resolve: (value: T) => resolve(value) };
}
