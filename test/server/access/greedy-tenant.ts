import { connect } from "node:net";
import { toQuery } from "../../support/gateway.ts";

const list = <T>(length: number, item: (i: number) => T) => Array.from({ length }, (_, i) => item(i));

/** Filters that are within every limit, and as costly as they can be. Each of a token's streams has its own. */
export const COSTLY_FILTERS = {
  "256 table names": (i: number) => ({ tables: list(256, (j) => `*.absent_${i}_${j}`) }),
  "16 unknown columns": (i: number) => ({ where: Object.fromEntries(list(16, (j) => [`c${i}_${j}`, 1])) }),
  "a large $or": (i: number) => ({ where: { $or: list(250, (j) => ({ id: { $lt: -i - j } })) } }),
  "4,000 columns": (i: number) => ({ columns: list(4000, (j) => (1000 + i + j).toString(36)) }),
};

/** Sends one request to a gateway on this machine. The answer's first bytes are kept, and the rest dropped or left unread. */
export function request(port: number, path: string, parameters: object, { reads }: { reads: boolean }) {
  const socket = connect(port, "127.0.0.1").on("error", () => {});
  socket.write(`GET ${path}?${toQuery(parameters)} HTTP/1.1\r\nHost: localhost\r\n\r\n`);
  const status = new Promise<number>((resolve) => {
    socket.once("close", () => resolve(0));
    socket.once("data", (bytes) => {
      if (!reads) socket.pause();
      resolve(Number(bytes.toString("latin1", "HTTP/1.1 ".length, "HTTP/1.1 200".length)));
    });
  });
  return { socket, status, close: () => void socket.destroy() };
}
