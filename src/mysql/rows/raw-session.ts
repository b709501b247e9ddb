import type { Socket } from "node:net";
import { NULL_FIELD } from "../../encode/result-field.ts";
import type { Field } from "../../encode/result-field.ts";
import { ByteReader } from "../../model/bytes/byte-reader.ts";
import { Interruption } from "../../model/interruption.ts";
import type { TableName } from "../../model/table-name.ts";
import type { SourceAddress } from "../address.ts";
import { Grants } from "../grants.ts";
import { MAX_PACKET } from "../packet-reader.ts";
import { Session } from "../session.ts";
import type { Row } from "../session.ts";
import { ResultReader } from "./result-reader.ts";
import type { ResultSink, TakeTurn } from "./result-reader.ts";

const Command = { INIT_DB: 0x02, QUERY: 0x03, FIELD_LIST: 0x04 } as const;
const LOGIN_TIMEOUT_MS = 10_000;
const SILENCE_MS = 60_000;

interface PendingResult extends Pick<ResultSink, "takeTurn"> {
  readonly reader: ResultReader;
  resolve(): void;
  reject(error: unknown): void;
}

/** A connection whose results are read as bytes, so that no object is made for a row. One query at a time. */
export class RawSession {
  isOpen = true;
  readonly #session: Session;
  readonly #socket: Socket;
  #grantsAtLogin = "";
  #pending: PendingResult | undefined;

  private constructor(session: Session) {
    this.#session = session;
    this.#socket = session
      .takeSocket()
      .setTimeout(SILENCE_MS, () => this.close(new Interruption(`MySQL was silent for ${SILENCE_MS} ms.`)))
      .on("data", (bytes: Buffer) => this.#onData(bytes))
      .on("error", () => this.close())
      .on("close", () => this.close())
      .resume();
  }

  /** It closes by itself once it has been idle for a minute. */
  static async open(address: SourceAddress): Promise<RawSession> {
    const session = await Session.open(address, LOGIN_TIMEOUT_MS);
    try {
      // Text then comes in its column's own character set, as it does in the binary log.
      await session.query("SET SESSION character_set_results = NULL");
      const raw = new RawSession(session);
      raw.#grantsAtLogin = JSON.stringify(await raw.query("SHOW GRANTS"));
      return raw;
    } catch (error) {
      session.close();
      throw error;
    }
  }

  /** If the sink has had enough before the last row, the connection is closed: nothing else stops a result. */
  read(sql: string, sink: ResultSink): Promise<void> {
    return this.#send(Command.QUERY, sql, new ResultReader(sink), sink.takeTurn);
  }

  /** A table's columns, by the protocol's own command for that. It looks for the table in the session's schema. */
  async listFields({ schema, table }: TableName): Promise<readonly Field[]> {
    let listed: readonly Field[] = [];
    const sink: ResultSink = { fields: (fields) => (listed = fields), row: () => true };
    await this.#send(Command.INIT_DB, schema, new ResultReader(sink));
    await this.#send(Command.FIELD_LIST, `${table}\0`, new ResultReader(sink, false));
    return listed;
  }

  #send(command: number, text: string, reader: ResultReader, takeTurn?: TakeTurn): Promise<void> {
    return new Promise((resolve, reject) => {
      // length u24 | sequence u8 | command u8 | text
      const packet = Buffer.concat([Buffer.of(0, 0, 0, 0, command), Buffer.from(text)]);
      if (packet.length >= MAX_PACKET) throw new RangeError("A query does not fit in one packet.");
      packet.writeUIntLE(packet.length - 4, 0, 3);
      this.#pending = { reader, takeTurn, resolve, reject };
      if (this.isOpen) this.#socket.write(packet);
      else this.close();
    });
  }

  /** For small results. Each value is a string, or null. */
  readonly query = async (sql: string): Promise<Row[]> => {
    const rows: Row[] = [];
    let names: string[] = [];
    await this.read(sql, {
      fields: (fields) => (names = fields.map(({ name }) => name)),
      row(bytes, start, end) {
        const reader = new ByteReader(bytes, start, end);
        const next = (): string | null =>
          bytes[reader.at] === NULL_FIELD ? (reader.skip(1), null) : reader.sized().toString();
        rows.push(Object.fromEntries(names.map((name) => [name, next()])));
        return true;
      },
    });
    return rows;
  };

  /** A global grant is listed at once, but holds only for new connections. So this one ends if the list has changed. */
  async grants(): Promise<Grants> {
    const listed = JSON.stringify(await this.query("SHOW GRANTS"));
    if (listed === this.#grantsAtLogin) return Grants.read(this.query);
    this.close();
    throw new Interruption("The account's grants have just changed.");
  }

  close(cause: unknown = new Interruption("The connection to MySQL was lost.")): void {
    this.isOpen = false;
    this.#session.close();
    this.#pending?.reject(cause);
    this.#pending = undefined;
  }

  #onData(bytes: Buffer): void {
    const turn = this.#pending?.takeTurn?.();
    if (turn === undefined) return this.#readPiece(bytes);
    this.#socket.pause();
    void turn.then(() => {
      this.#readPiece(bytes);
      return this.#socket.resume();
    });
  }

  #readPiece(bytes: Buffer): void {
    const pending = this.#pending;
    if (pending === undefined) return this.close();
    try {
      const outcome = pending.reader.push(bytes);
      if (outcome === "more") return;
      this.#pending = undefined;
      if (outcome === "abandoned") this.close();
      if (outcome instanceof Error) pending.reject(outcome);
      else pending.resolve();
    } catch (error) {
      this.close(error);
    }
  }
}
