import type { Logger } from "pino";
import type { Config } from "./config/config.ts";
import { natsAddress } from "./config/nats-address.ts";
import { sourceAddress } from "./config/source-address.ts";
import type { Feed } from "./feed/feed.ts";
import type { LogWriter } from "./log/log-writer.ts";
import type { Publisher } from "./nats/publisher.ts";
import type { Origin } from "./origin.ts";
import { MysqlPipeline } from "./pipeline/mysql-pipeline.ts";
import { MysqlSnapshots } from "./snapshot/snapshots.ts";
import type { DataDirectory } from "./storage/data-directory.ts";
import { resolveLiveness } from "./supervisor/liveness.ts";
import { Capture } from "./vocabulary/capture.ts";

/*
 * What a gateway may be. Each role judges its settings first, and is built once the data directory has been taken.
 * The NATS libraries load only for a role that uses them.
 */

type OpenOrigin = (writer: LogWriter, directory: DataDirectory) => Origin;
type OpenPublisher = (feed: Feed, directory: DataDirectory) => Publisher;

export function mysqlOrigin(config: Config, logger: Logger): OpenOrigin {
  const source = sourceAddress(config);
  const capture = new Capture({ include: config.capture, exclude: config.exclude });
  return (writer, directory) => {
    const pipeline = new MysqlPipeline({
      source,
      serverId: config.serverId ?? directory.serverId,
      start: config.start,
      capture,
      liveness: resolveLiveness(config),
      directory,
      writer,
    });
    const snapshots = new MysqlSnapshots({ source, capture, connections: config.snapshotConnections, logger });
    return {
      capture,
      snapshots,
      prepare: () => pipeline.adoptCapture(),
      run: (attempt) => pipeline.run(attempt),
      close: () => snapshots.close(),
    };
  };
}

export async function natsOrigin(config: Config): Promise<OpenOrigin> {
  const address = natsAddress(config, "followUrl");
  const { Edge } = await import("./nats/edge.ts");
  return (writer) => new Edge(address, writer, config.streamTimeoutMs);
}

export async function natsPublisher(config: Config, logger: Logger): Promise<OpenPublisher> {
  const address = natsAddress(config, "publishUrl");
  const { Publisher } = await import("./nats/publisher.ts");
  return ({ log, health }, { serverId }) =>
    new Publisher(address, { ...config, log, health, logger, directoryId: serverId });
}
