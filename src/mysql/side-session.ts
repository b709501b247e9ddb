import { Interruption } from "../model/interruption.ts";
import type { SourceAddress } from "./address.ts";
import { Session, Unanswered } from "./session.ts";
import type { Row } from "./session.ts";

/** Asks questions while the main connection streams. It connects when needed, and again if it was cut while idle. */
export class SideSession {
  readonly #address: SourceAddress;
  readonly #timeoutMs: number;
  #session: Promise<Session> | undefined;

  constructor(address: SourceAddress, timeoutMs: number) {
    this.#address = address;
    this.#timeoutMs = timeoutMs;
  }

  /** Fails with an `Interruption` only: if the account is really refused, the next connect says so. */
  readonly query = (sql: string): Promise<Row[]> =>
    this.#tryQuery(sql)
      .catch(() => this.#tryQuery(sql))
      .catch((error: Error) => {
        // The stream's own watchdog rests while the stream waits for an answer, so silence here is the stream's stall.
        const stalled = error instanceof Unanswered;
        throw new Interruption(`A second connection to MySQL is needed. ${error.message}`, { stalled });
      });

  async #tryQuery(sql: string): Promise<Row[]> {
    const opening = (this.#session ??= Session.open(this.#address, this.#timeoutMs));
    let session: Session | undefined;
    try {
      session = await opening;
      return await session.query(sql);
    } catch (error) {
      if (this.#session === opening) this.#session = undefined;
      session?.close();
      throw error;
    }
  }
}
