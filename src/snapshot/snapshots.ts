import type { Logger } from "pino";
import type { Snapshots } from "../feed/feed.ts";
import type { Reader } from "../feed/reader.ts";
import type { SourceAddress } from "../source/session.ts";
import type { Capture } from "../vocabulary/capture.ts";
import { Refusal } from "../vocabulary/errors.ts";

export class MysqlSnapshots implements Snapshots {
  readonly options: object;

  constructor(options: { source: SourceAddress; capture: Capture; connections: number; logger: Logger }) {
    this.options = options;
  }

  owns(from: string): boolean {
    return from === "snapshot";
  }

  async open(): Promise<Reader> {
    throw new Refusal("invalid_request", "Snapshots are not built yet.");
  }

  async close(): Promise<void> {}
}
