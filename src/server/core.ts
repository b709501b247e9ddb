import type { Logger } from "pino";
import { Consumers } from "../consumers/consumers.ts";
import { Feed } from "../feed/feed.ts";
import { Pollers } from "../feed/pollers.ts";
import { LargeTransactions } from "../log/large-transactions.ts";
import { LogWriter } from "../log/log-writer.ts";
import { enforceRetention, segmentBytesFor } from "../log/retention.ts";
import { openDataDirectory } from "../log/storage/data-directory.ts";
import { PUBLISHER_HALT_ID } from "../model/status.ts";
import type { Status } from "../model/status.ts";
import type { ResumeRequest } from "../supervisor/gap-permit.ts";
import { SAMPLE_PERIOD_MS } from "../supervisor/liveness.ts";
import { Supervisor } from "../supervisor/supervisor.ts";
import type { Config } from "./config/config.ts";
import { mysqlUpstream, natsConsumerStore, natsUpstream, natsPublisher } from "./roles.ts";

const RETENTION_PERIOD_MS = 500;

/** A gateway without its HTTP server: what the routes call. */
export interface Core {
  readonly feed: Feed;
  readonly pollers: Pollers;
  readonly supervisor: Supervisor;
  readonly consumers: Consumers;
  status(): Status;
  /** Clears the feed's halt or, with none, lets a stuck publisher go on across a gap. Says whether it did either. */
  resume(request?: ResumeRequest): Promise<boolean>;
  /** Recovers the log and starts the pipeline. */
  start(): Promise<void>;
  stop(): Promise<void>;
}

/** Takes the data directory and wires the stages together. No socket opens until `start`. */
export async function openCore(config: Config, logger: Logger): Promise<Core> {
  const openUpstream =
    config.followUrl === undefined ? mysqlUpstream(config, logger) : await natsUpstream(config, logger);
  const openPublisher = config.publishUrl === undefined ? undefined : await natsPublisher(config, logger);
  const openSharedStore = await natsConsumerStore(config, logger);
  const retention = { ageMs: config.retention, bytes: config.retentionSize };
  const directory = await openDataDirectory(config.dataDir);
  const writer = new LogWriter(directory.log, segmentBytesFor(retention));
  const { log } = writer;
  const upstream = openUpstream(writer, directory);
  const supervisor = new Supervisor({
    pipeline: (attempt) => upstream.run(attempt),
    writer,
    liveness: config,
    haltPath: directory.halt,
    logger,
  });
  const { snapshots } = upstream;
  const feed = new Feed({ ...config, log, health: supervisor, capture: () => upstream.capture, snapshots });
  const consumers = new Consumers({
    directory: directory.consumers,
    feed,
    retentionBytes: retention.bytes,
    logger,
    isEdge: config.followUrl !== undefined,
    sharedStore: openSharedStore?.(directory),
  });
  const publisher = openPublisher?.(feed, directory);
  upstream.watch?.(supervisor);
  log.on("damage", (halt) => supervisor.halt(halt));

  const pollers = new Pollers();
  const large = new LargeTransactions(log, retention.bytes);
  const trim = (): Promise<void> => {
    const needed = Math.min(consumers.neededAddress, publisher?.neededAddress ?? Infinity);
    const slowest = (): number =>
      Math.min(needed, pollers.neededAddress(), log.end - (feed.status().slowest[0]?.lagBytes ?? 0));
    return enforceRetention(writer, retention, needed, Date.now(), () => large.spared(Date.now(), slowest));
  };
  let trimming: NodeJS.Timeout | undefined;

  return {
    feed,
    pollers,
    supervisor,
    consumers,
    status: () => ({
      state: supervisor.state,
      reason: supervisor.halted?.reason,
      problem: supervisor.problem,
      checkpoint: log.tip?.checkpoint ?? null,
      gtidSet: log.tip?.gtidSet.toString() ?? null,
      upToDate: supervisor.upToDate,
      lagMs: lagMs(supervisor.caughtUpAt, log.tip?.anchor?.committedAt),
      budgets: supervisor.budgets,
      log: {
        bytes: log.bytes,
        maxBytes: retention.bytes,
        segments: log.segments.length,
        ageMs: Date.now() - (log.segments[0]?.opening.createdAt ?? Date.now()),
      },
      gaps: log.segments.flatMap(({ opening: { gap, createdAt } }) =>
        gap ? [{ ...gap, at: gap.at ?? new Date(createdAt).toISOString() }] : [],
      ),
      totals: writer.totals,
      subscribers: feed.status(),
      consumers: consumers.status(),
      cascades: upstream.cascades?.(),
      publisher: publisher?.status(),
    }),
    async resume(request = {}) {
      const { acceptGap = false, toNow = false, haltId } = request;
      if (haltId !== PUBLISHER_HALT_ID && (await supervisor.resume(request))) return true;
      return acceptGap && publisher?.acceptGap(toNow) === true;
    },
    async start() {
      await supervisor.start(async () => upstream.prepare?.());
      await consumers.start();
      publisher?.start();
      trimming = setInterval(() => void trim().catch((error: unknown) => supervisor.halt(error)), RETENTION_PERIOD_MS);
    },
    async stop() {
      clearInterval(trimming);
      await consumers.stop();
      await publisher?.stop();
      await supervisor.stop();
      await upstream.close();
      await writer.close();
      await directory.release();
    },
  };
}

/** The log is known to be complete up to its last commit, and up to the last sample that it reached. */
function lagMs(caughtUpAt: number | undefined, lastCommitMicros: number | undefined): number | null {
  const completeUpTo = Math.max(
    caughtUpAt === undefined ? 0 : caughtUpAt + SAMPLE_PERIOD_MS,
    (lastCommitMicros ?? 0) / 1000,
  );
  return completeUpTo === 0 ? null : Math.max(Math.round(Date.now() - completeUpTo), 0);
}
