import { once } from "node:events";
import { connect, createServer } from "node:net";
import type { AddressInfo, Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";

const COM_BINLOG_DUMP_GTID = 0x1e;

/** Stands between MySQL and one dump. It calls `send` with whatever the gateway is to get, in its own time. */
type Tamper = (chunk: Buffer, send: (bytes: Buffer) => Promise<void>, reset: () => void) => Promise<unknown>;

export type FaultLink = Awaited<ReturnType<typeof startFaultLink>>;

/** A TCP link to a server on loopback that fails on demand. Without TLS it can tell a dump from other connections. */
export async function startFaultLink(target: { port: number }) {
  const connections = new Set<{ client: Socket; isDump: boolean }>();
  let silenced: "nothing" | "dumps" | "everything" = "nothing";
  let tamper: Tamper | undefined;

  function accept(client: Socket) {
    link.connects++;
    if (link.refusing) return void client.resetAndDestroy();
    const upstream = connect({ host: "127.0.0.1", port: link.target.port, noDelay: true });
    const connection = { client, isDump: false };
    connections.add(connection);
    for (const socket of [client, upstream]) socket.on("error", () => {});
    client.on("close", () => connections.delete(connection) && upstream.destroy());
    client.on("data", (chunk) => {
      // A command is: length u24 | sequence 0 | code.
      if (chunk[3] === 0 && chunk[4] === COM_BINLOG_DUMP_GTID) [connection.isDump, link.dumps] = [true, link.dumps + 1];
      upstream.write(chunk);
    });
    const isSilenced = () => silenced === "everything" || (silenced === "dumps" && connection.isDump);
    const passable = async () => {
      while (isSilenced() && !client.destroyed) await sleep(5);
    };
    const send = (bytes: Buffer) => new Promise<void>((resolve) => client.write(bytes, () => resolve()));
    void (async () => {
      for await (const chunk of upstream) {
        await passable();
        await (connection.isDump && tamper ? tamper(chunk, send, () => client.resetAndDestroy()) : send(chunk));
      }
    })()
      .catch(() => {})
      .then(passable)
      .then(() => client.end());
  }

  /** Tampers once, with the first chunk of a dump that holds the text. */
  const atText = (text: string, act: (at: number, ...rest: Parameters<Tamper>) => Promise<unknown>) => {
    tamper = (chunk, send, reset) => {
      const at = chunk.indexOf(text);
      if (at < 0) return send(chunk);
      tamper = undefined;
      return act(at, chunk, send, reset);
    };
  };

  const server = createServer({ noDelay: true }, accept).listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;

  const link = {
    port,
    url: `mysql://root@127.0.0.1:${port}`,
    /** Where new connections go. */
    target,
    refusing: false,
    /** How many connections, and how many dump commands, it has seen. */
    connects: 0,
    dumps: 0,
    get open() {
      return connections.size;
    },
    /** Whether a flip or a reset still waits for its text, or a drip goes on. */
    get isTampering() {
      return tamper !== undefined;
    },

    /** Holds back what the server sends, its closing included, until `heal`. */
    silence(what: "dumps" | "everything" = "everything") {
      silenced = what;
    },
    /** Resets every connection now. */
    cut() {
      for (const { client } of connections) client.resetAndDestroy();
    },
    /** Delivers a dump up to the text, then resets it. */
    resetAt: (text: string) =>
      atText(text, async (at, chunk, send, reset) => {
        await send(chunk.subarray(0, at));
        // A reset discards what the other side has yet to read.
        await sleep(30);
        reset();
      }),
    /** Flips one bit of the text, or of the byte that `place` picks in the chunk that holds the text. */
    flipAt: (text: string, bit = 0, place = (at: number, _chunk: Buffer) => at) =>
      atText(text, (at, chunk, send) => {
        chunk[place(at, chunk)] ^= 1 << bit;
        return send(chunk);
      }),
    /** Lets dumps through a few bytes at a time, until `heal`. */
    drip(bytes: number, everyMs: number) {
      const dripping: Tamper = async (chunk, send) => {
        for (let at = 0; at < chunk.length; at += bytes) {
          if (tamper !== dripping) return send(chunk.subarray(at));
          await Promise.all([send(chunk.subarray(at, at + bytes)), sleep(everyMs)]);
        }
      };
      tamper = dripping;
    },
    heal() {
      [silenced, tamper, link.refusing] = ["nothing", undefined, false];
    },
    async close() {
      for (const { client } of connections) client.destroy();
      await once(server.close(), "close");
    },
  };
  return link;
}
