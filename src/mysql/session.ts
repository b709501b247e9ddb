import { readFile } from "node:fs/promises";
import { Socket, connect } from "node:net";
import { promisify } from "node:util";
import { createConnection } from "mysql2";
import type { Connection, RowDataPacket } from "mysql2";
import { Interruption } from "../model/interruption.ts";
import type { SourceAddress } from "./address.ts";
import { judgeFailure } from "./failures.ts";
import { LOGIN_STATEMENTS } from "./session-settings.ts";

export type Row = Record<string, unknown>;

const KEEPALIVE_DELAY_MS = 15_000;

/** A login or a query ran into its deadline. */
export class Unanswered extends Interruption {}

/** One logged-in connection to the source. It fails with a `Halt` or an `Interruption`, and nothing else. */
export class Session {
  readonly connection: Connection;
  readonly #socket: Socket;
  readonly #timeoutMs: number;

  private constructor(connection: Connection, socket: Socket, timeoutMs: number) {
    this.connection = connection;
    this.#socket = socket;
    this.#timeoutMs = timeoutMs;
  }

  /**
   * Every connection to the source is made here, and so has the same settings whatever the server's defaults are.
   * @param timeoutMs The deadline of the login, and of each query.
   */
  static async open(address: SourceAddress, timeoutMs: number): Promise<Session> {
    const { host, port, user, tls, ca } = address;
    const password = await readPassword(address);
    const socket = connect({ host, port, noDelay: true, keepAlive: true, keepAliveInitialDelay: KEEPALIVE_DELAY_MS });
    // For an IP address mysql2 gives TLS no name, and Node would check the certificate against "localhost".
    Object.assign(socket, { _host: host });
    const connection = createConnection({
      stream: socket,
      host,
      port,
      user,
      password,
      charset: "utf8mb4",
      connectTimeout: 0,
      ssl:
        tls === "off" ? undefined : { ca, rejectUnauthorized: tls !== "unverified", verifyIdentity: tls === "verify" },
      // Without TLS, a server with a cold login cache takes the password under its own RSA key.
      allowPublicKeyRetrieval: tls === "off",
      // `RawSession` writes queries with no attributes, and reads results that end in EOF packets.
      flags: ["-LOCAL_FILES", "-CLIENT_QUERY_ATTRIBUTES", "-DEPRECATE_EOF", "-COMPRESS"],
    });
    // Whoever is waiting hears of the failure through its callback or the socket.
    connection.on("error", () => {});
    const session = new Session(connection, socket, timeoutMs);
    try {
      await session.within("log in", promisify(connection.connect.bind(connection))());
      for (const statement of LOGIN_STATEMENTS) await session.query(statement);
      return session;
    } catch (error) {
      session.close();
      throw error;
    }
  }

  readonly query = (sql: string, values: unknown[] = []): Promise<Row[]> => {
    const result = this.connection.promise().query<RowDataPacket[]>(sql, values);
    return this.within(
      "answer a query",
      result.then(([rows]) => rows),
    );
  };

  /** Closes the session unless the work ends in time. A typed failure keeps the driver's error as its `cause`. */
  async within<T>(step: string, work: Promise<T>): Promise<T> {
    let timer: NodeJS.Timeout | undefined;
    const late = new Promise<never>((_, reject) => {
      timer = setTimeout(() => {
        reject(new Unanswered(`MySQL did not ${step} within ${this.#timeoutMs} ms.`));
        this.close();
      }, this.#timeoutMs);
    });
    try {
      return await Promise.race([work, late]);
    } catch (error) {
      const failure = judgeFailure(error);
      throw failure === error ? failure : Object.defineProperty(failure, "cause", { value: error });
    } finally {
      clearTimeout(timer);
    }
  }

  /**
   * Takes the socket away from mysql2, which has no call for that. With TLS it is the one that replaced ours, and
   * mysql2's typings do not list it.
   */
  takeSocket(): Socket {
    const stream: unknown = Reflect.get(this.connection, "stream");
    if (!(stream instanceof Socket)) throw new TypeError("mysql2 no longer keeps its socket in `stream`.");
    return stream.removeAllListeners("data").pause();
  }

  /** mysql2 only half-closes, which would leave the server's thread running. */
  close(): void {
    this.connection.destroy();
    this.#socket.destroy();
  }
}

async function readPassword({ password, passwordFile }: SourceAddress): Promise<string | undefined> {
  if (passwordFile === undefined) return password;
  const text = await readFile(passwordFile, "utf8").catch(() => {
    throw new Interruption("--mysql-password-file cannot be read.");
  });
  return text.replace(/^\uFEFF|[\n\r]+$/g, "");
}
