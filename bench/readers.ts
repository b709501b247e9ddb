import { once } from "node:events";
import { get } from "node:http";
import { connect } from "node:net";
import { WebSocket } from "ws";
import { FINISH } from "./bench.ts";

/** The finish lies within this many bytes of the end of what has been sent. */
const TAIL = 1024;
const inbox = Buffer.allocUnsafe(1 << 20);

const UPGRADE =
  "Connection: Upgrade\r\nUpgrade: websocket\r\nSec-WebSocket-Version: 13\r\nSec-WebSocket-Key: dGFpbHJhY2UgYmVuY2ggMQ==\r\n";

/** A subscriber that only takes bytes off its socket, so that a thousand of them fit beside the server under test. */
export function drainSocket(port: number, path: string) {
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
        tail = tail.slice(-FINISH.length) + inbox.toString("latin1", Math.max(length - TAIL, 0), length);
        if (tail.includes(FINISH)) finishing.resolve(bytes);
        return true;
      },
    },
  });
  socket.write(`GET ${path} HTTP/1.1\r\nHost: localhost\r\n${path.includes("/ws") ? UPGRADE : ""}\r\n`);
  const cut = once(socket, "close").then(() =>
    Promise.reject(new Error(`${path} ended after ${bytes} bytes: ${tail}`)),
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
      if (message.includes(FINISH, Math.max(message.length - 64, 0))) resolve();
    });
    socket.on("close", (code) => reject(new Error(`${url} closed with ${code}`))).on("error", reject);
  }).finally(() => socket.terminate());
  return { opened: once(socket, "open"), finished };
}

/** Pages to the end of the log, looking only at each page's last bytes. Gives how many bytes that was. */
export async function drainPages(url: string, parameters: string) {
  let total = 0;
  for (
    let from = "earliest", tail = "";
    !tail.includes(FINISH);
    from = /"checkpoint":"([\w-]+)","upToDate"/.exec(tail)![1]
  ) {
    const [response] = await once(get(`${url}/v1/changes?from=${from}&${parameters}`), "response");
    response.on("data", (chunk: Buffer) => {
      total += chunk.length;
      tail = (tail + chunk.toString("latin1", Math.max(chunk.length - TAIL, 0))).slice(-TAIL);
    });
    await once(response, "end");
  }
  return total;
}

function withResolver<T>() {
  let resolve!: (value: T) => void;
  return { promise: new Promise<T>((settle) => (resolve = settle)), resolve: (value: T) => resolve(value) };
}
