import { Refusal } from "../../model/errors.ts";
import { Interruption } from "../../model/interruption.ts";
import type { SourceAddress } from "../address.ts";
import { Admission } from "./admission.ts";
import type { Claim } from "./admission.ts";
import { RawSession } from "./raw-session.ts";

/** The connections that all snapshots share. None is held between two pieces of work. */
export class SessionPool {
  readonly #address: SourceAddress;
  readonly #idle: RawSession[] = [];
  readonly #busy = new Set<RawSession>();
  readonly #admission: Admission;
  #closed = false;

  constructor(address: SourceAddress, size: number) {
    this.#address = address;
    this.#admission = new Admission(size);
  }

  /** The work may run twice, since a connection may have been cut while it was idle. */
  async use<T>(signal: AbortSignal, work: (session: RawSession) => Promise<T>, claim: Claim = {}): Promise<T> {
    const leave = await this.#admission.enter(claim, signal);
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
      leave();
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
