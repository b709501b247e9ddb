import type { Logger } from "pino";
import type { Feed } from "../feed/feed.ts";
import type { ConsumerStatus } from "../vocabulary/status.ts";

export class Consumers {
  readonly options: object;
  /** The lowest address of the log that a consumer has yet to read. */
  readonly neededAddress = Infinity;

  /** @param options With `refusal`, the gateway keeps no consumers, and says that instead. */
  constructor(options: { directory: string; feed: Feed; retentionBytes: number; logger: Logger; refusal?: string }) {
    this.options = options;
  }

  status(): ConsumerStatus[] {
    return [];
  }

  /** Called once the log is recovered, before requests are served and before retention first runs. */
  async start(): Promise<void> {}

  async stop(): Promise<void> {}
}
