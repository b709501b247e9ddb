import type { Snapshots } from "../feed/feed.ts";
import type { MysqlSnapshots } from "../feed/snapshot/snapshots.ts";
import { NeedsMysql } from "../feed/upstream.ts";
import type { Upstream } from "../feed/upstream.ts";
import type { LogWriter } from "../log/log-writer.ts";
import { Capture } from "../model/capture.ts";
import type { CaptureSpec } from "../model/capture.ts";
import type { Attempt } from "../supervisor/attempt.ts";
import type { Supervisor } from "../supervisor/supervisor.ts";
import type { NatsAddress } from "./address.ts";
import { Follower, PUBLISHER } from "./follower.ts";
import { Link } from "./link.ts";

/** How often an edge that repeats the publisher's halt makes sure that it can hear of the resume. */
const RECONNECT_MS = 1000;

/** The stream as a gateway's upstream, in place of MySQL. */
export class Edge implements Upstream {
  readonly snapshots: Snapshots;
  readonly #mysql: MysqlSnapshots | undefined;
  /** The publisher's, as far as the log has got. */
  capture = new Capture();
  readonly #link: Link;
  readonly #writer: LogWriter;
  readonly #streamTimeoutMs: number;
  #listening: NodeJS.Timeout | undefined;

  constructor(address: NatsAddress, writer: LogWriter, streamTimeoutMs: number, mysql?: MysqlSnapshots) {
    const publisher = `the publisher, which is the gateway that reads MySQL and writes stream ${address.stream} (--publish-url)`;
    const noSnapshots = `This gateway is an edge, and cannot read tables without --mysql-url. Give it that, or take the snapshot from ${publisher}. Once it is up to date, its checkpoints hold here too.`;
    this.#mysql = mysql;
    this.snapshots = mysql ?? { open: () => Promise.reject(new NeedsMysql(noSnapshots)) };
    this.#link = new Link(address);
    this.#link.on("pulse", ({ exclusions }) => (writer.log.reportedExclusions = exclusions));
    this.#writer = writer;
    this.#streamTimeoutMs = streamTimeoutMs;
    let spec: CaptureSpec | undefined;
    // The feed's own listeners ask for the capture, so this one goes first.
    writer.log.prependListener("advance", () => {
      const latest = writer.log.tip?.segment.opening.capture;
      if (latest !== spec) this.capture = new Capture((spec = latest));
    });
  }

  /** The operator resumes the publisher, and every edge that halted only for its sake goes on with it. */
  watch(supervisor: Supervisor): void {
    const isRelayed = (): boolean => supervisor.halted?.details.origin === PUBLISHER;
    this.#link.on("pulse", ({ halted }) => {
      if (!halted && isRelayed()) void supervisor.resume();
    });
    this.#listening = setInterval(() => {
      if (isRelayed()) this.#link.open().catch(() => {});
    }, RECONNECT_MS).unref();
  }

  run(attempt: Attempt): Promise<void> {
    const options = { link: this.#link, writer: this.#writer, streamTimeoutMs: this.#streamTimeoutMs };
    return new Follower(options, attempt).run();
  }

  async close(): Promise<void> {
    clearInterval(this.#listening);
    await this.#mysql?.close();
    await this.#link.close();
  }
}
