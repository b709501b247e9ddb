import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { Interruption } from "../../model/interruption.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import { listBinaryLogs } from "../../mysql/server-facts.ts";
import { Session } from "../../mysql/session.ts";
import { chunksOf, startFileDump } from "../dump/dump.ts";
import { EventReader } from "../dump/event-reader.ts";
import { EventType } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { readFileStart, readPreviousGtids } from "../events/file-events.ts";

/** What a binary log says of itself before its first transaction. */
export interface FileOpening {
  readonly name: string;
  /** Every transaction of the files before it had committed by this time, in microseconds. */
  readonly openedBy: number;
  /** The transactions before it. */
  readonly gtidSet: GtidSet;
}

export interface BinlogAccess {
  readonly source: SourceAddress;
  readonly timeoutMs: number;
  readonly spillPath: string;
}

/** Reads the source's binary logs by name, each time over a connection of its own. */
export class BinlogFiles {
  readonly #access: BinlogAccess;
  readonly #names: readonly string[];
  readonly #purged: GtidSet;

  private constructor(access: BinlogAccess, names: readonly string[], purged: GtidSet) {
    this.#access = access;
    this.#names = names;
    this.#purged = purged;
  }

  static async list(access: BinlogAccess, purged: GtidSet): Promise<BinlogFiles> {
    const session = await Session.open(access.source, access.timeoutMs);
    const names = await listBinaryLogs(session.query).finally(() => session.close());
    return new BinlogFiles(access, names, purged);
  }

  /** The newest file that passes a test which older ones pass too or, if there is none, the oldest. */
  async findLast(passes: (file: FileOpening) => boolean): Promise<FileOpening> {
    let found: FileOpening | undefined;
    for (let low = 1, high = this.#names.length; low < high;) {
      const middle = (low + high) >>> 1;
      const file = await this.#opening(this.#names[middle]!);
      if (passes(file)) [found, low] = [file, middle + 1];
      else high = middle;
    }
    return found ?? this.#opening(this.#names[0]!);
  }

  /**
   * Shows the events from a file on to `visit`, until that gives a result.
   * @throws Interruption at the end of the binary log, which MySQL marks just as it does a killed dump.
   */
  async read<Result>(name: string, visit: (event: BinlogEvent) => Result | undefined): Promise<Result> {
    const { source, timeoutMs, spillPath } = this.#access;
    const session = await Session.open(source, timeoutMs);
    try {
      const socket = await startFileDump(session, name);
      socket.setTimeout(timeoutMs, () => socket.destroy(new Interruption(`MySQL sent nothing for ${timeoutMs} ms.`)));
      const reader = new EventReader(spillPath);
      for await (const chunk of chunksOf(socket)) {
        reader.push(chunk);
        for (let event = reader.next(); event !== undefined; event = reader.next()) {
          const result = visit(event);
          if (result !== undefined) return result;
        }
      }
      throw new Interruption("MySQL closed the connection.");
    } finally {
      session.close();
    }
  }

  #opening(name: string): Promise<FileOpening> {
    let openedBy = 0;
    return this.read(name, (event) => {
      // That time is cut to whole seconds.
      if (event.type === EventType.FORMAT_DESCRIPTION) openedBy = (readFileStart(event).createdAt + 1) * 1e6;
      if (event.type !== EventType.PREVIOUS_GTIDS) return undefined;
      const logged = readPreviousGtids(event);
      // A file leaves out the GTIDs that were never in a binary log here, such as those of a restored backup.
      return { name, openedBy, gtidSet: logged.union(this.#purged) };
    });
  }
}
