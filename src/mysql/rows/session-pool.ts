import { Refusal } from "../../model/errors.ts";
import { Interruption } from "../../model/interruption.ts";
import type { SourceAddress } from "../address.ts";
import { RawSession } from "./raw-session.ts";

/** The connections that all snapshots share, first come first served. None is held between two pieces of work. */
export class SessionPool {
  readonly #address: SourceAddress;
  readonly #idle: RawSession[] = [];
  readonly #busy = new Set<RawSession>();
  readonly #waiting: (() => void)[] = [];
  #free: number;
  #closed = false;

  constructor(address: SourceAddress, size: number) {
    this.#address = address;
    this.#free = size;
  }

  /** The work may run twice, since a connection may have been cut while it was idle. */
  async use<T>(signal: AbortSignal, work: (session: RawSession) => Promise<T>): Promise<T> {
    if (this.#free > 0) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      signal.throwIfAborted();
      const idle = this.#takeIdle();
      try {
        if (idle) return await this.#run(idle, work);
      } catch (error) {
        if (!(error instanceof Interruption)) throw error;
      }
      this.#assertOpen();
      return await this.#run(await RawSession.open(this.#address), work);
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }

  close(): void {
    this.#closed = true;
    for (const session of [...this.#idle, ...this.#busy]) session.close();
  }

  #takeIdle(): RawSession | undefined {
    while (this.#idle.at(-1)?.isOpen === false) this.#idle.pop();
    return this.#idle.pop();
  }

  async #run<T>(session: RawSession, work: (session: RawSession) => Promise<T>): Promise<T> {
    this.#busy.add(session);
    try {
      this.#assertOpen();
      return await work(session);
    } finally {
      this.#busy.delete(session);
      if (this.#closed) session.close();
      else if (session.isOpen) this.#idle.push(session);
    }
  }

  #assertOpen(): void {
    if (this.#closed) throw new Refusal("unavailable", "The gateway is stopping.");
  }
}
