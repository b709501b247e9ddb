import type { IncomingMessage, Server, ServerResponse } from "node:http";
import type { Socket } from "node:net";

/** For the log's files, the pipeline's thread, the source, NATS and webhooks. */
const RESERVED_DESCRIPTORS = 128;
/** Subscribers never take the last connections, so that probes and operators get through. */
const RESERVED_CONNECTIONS = 16;

export interface Capacity {
  readonly connections: number;
  readonly subscribers: number;
}

/** What the limit on open files leaves for clients. Node has raised that limit as far as it may. */
export function capacityOf(snapshotConnections: number): Capacity {
  const { userLimits }: { userLimits?: { open_files: { soft: number | "unlimited" } } } = Object(
    process.report.getReport(),
  );
  const descriptors = Number(userLimits?.open_files.soft) || Infinity;
  const connections = Math.max(descriptors - RESERVED_DESCRIPTORS - snapshotConnections, descriptors >> 2);
  return { connections, subscribers: Math.max(connections - RESERVED_CONNECTIONS, 1) };
}

/** With TLS a request's socket is not the one that was accepted, but both have the same peer. */
const peerOf = ({ remoteAddress, remotePort }: Socket): string => `${remoteAddress} ${remotePort}`;

/** Keeps to the limit by closing the connection that has been idle longest, or else the one that has just arrived. */
export function limitConnections(server: Server, limit: number): void {
  const open = new Map<string, Socket>();
  /** Those with no request under way, in the order in which they fell idle. */
  const idle = new Set<string>();
  const forget = (peer: string): void => {
    open.delete(peer);
    idle.delete(peer);
  };

  server.on("connection", (socket: Socket) => {
    const peer = peerOf(socket);
    open.set(peer, socket);
    idle.add(peer);
    socket.once("close", () => open.get(peer) === socket && forget(peer));
    const [longestIdle] = idle;
    if (open.size <= limit || longestIdle === undefined) return;
    open.get(longestIdle)?.destroy();
    forget(longestIdle);
  });
  server.prependListener("upgrade", ({ socket }: IncomingMessage) => idle.delete(peerOf(socket)));
  server.prependListener("request", ({ socket }: IncomingMessage, response: ServerResponse) => {
    const peer = peerOf(socket);
    idle.delete(peer);
    response.once("finish", () => open.has(peer) && idle.add(peer));
  });
}
