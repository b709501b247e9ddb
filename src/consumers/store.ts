import type { ConsumerRecord } from "./record.ts";

export interface Stored {
  readonly record: ConsumerRecord;
  /** Rises with each save. */
  readonly revision: number;
}

/** A waiting page or a dead letter, which is stored apart from the record that refers to it. */
export interface Body {
  readonly id: string;
  readonly read: () => Buffer | Promise<Buffer>;
}

/** Where consumers are kept: in files, or in JetStream. Whatever it has answered is durable. */
export interface ConsumerStore {
  /** The consumers that may have been created, saved or removed by others since the last call. At first, all. */
  changedNames(): Promise<string[]>;
  /** @throws DamagedRecord */
  load(name: string): Promise<Stored | undefined>;
  /**
   * Replaces `previous`, or creates the consumer. Gives nothing, and changes nothing, if another has saved it since.
   * `bodies` are those that the record newly refers to. Those that it no longer refers to are deleted.
   */
  save(name: string, record: ConsumerRecord, previous?: Stored, bodies?: readonly Body[]): Promise<Stored | undefined>;
  readBody(name: string, id: string): Promise<Buffer>;
  remove(name: string): Promise<void>;
}
