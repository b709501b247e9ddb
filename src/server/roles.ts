import type { Logger } from "pino";
import { MysqlPipeline } from "../capture/mysql-pipeline.ts";
import type { Publisher } from "../cluster/publisher.ts";
import type { SharedStore } from "../consumers/shared-consumers.ts";
import type { Feed } from "../feed/feed.ts";
import { MysqlSnapshots } from "../feed/snapshot/snapshots.ts";
import type { Upstream } from "../feed/upstream.ts";
import type { LogWriter } from "../log/log-writer.ts";
import type { DataDirectory } from "../log/storage/data-directory.ts";
import { resolveLiveness } from "../supervisor/liveness.ts";
import { configuredCapture } from "./config/config.ts";
import type { Config } from "./config/config.ts";
import { natsAddress } from "./config/nats-address.ts";
import { sourceAddress } from "./config/source-address.ts";
import { parseStart } from "./config/start.ts";
import { warnOfKeyColumns } from "./key-column-warnings.ts";

/*
 * What a gateway may be. Each role judges its settings first, and is built once the data directory has been taken.
 * The NATS libraries load only for a role that uses them.
 */

type OpenUpstream = (writer: LogWriter, directory: DataDirectory) => Upstream;
type OpenSharedStore = (directory: DataDirectory) => SharedStore;
type OpenPublisher = (feed: Feed, directory: DataDirectory) => Publisher;

export function mysqlUpstream(config: Config, logger: Logger): OpenUpstream {
  const source = sourceAddress(config);
  const capture = configuredCapture(config);
  return (writer, directory) => {
    const pipeline = new MysqlPipeline({
      source,
      serverId: config.serverId ?? directory.serverId,
      start: parseStart(config.start),
      capture,
      liveness: resolveLiveness(config),
      directory,
      writer,
      cascadeStoreBytes: config.cascadeStoreSize,
    });
    warnOfKeyColumns(writer.log, logger);
    const snapshots = new MysqlSnapshots({ source, connections: config.snapshotConnections, logger });
    return {
      get capture() {
        return pipeline.capture;
      },
      snapshots,
      cascades: () => pipeline.cascades.status,
      prepare() {
        if (config.start !== undefined && writer.log.tip) {
          logger.warn("--start is ignored: the data directory has a log, which goes on from its own end.");
        }
        return pipeline.adoptCapture();
      },
      run: (attempt) => pipeline.run(attempt),
      close: () => snapshots.close(),
    };
  };
}

export async function natsUpstream(config: Config, logger: Logger): Promise<OpenUpstream> {
  const address = natsAddress(config, "followUrl");
  const { Edge } = await import("../cluster/edge.ts");
  const source = config.mysqlUrl === undefined ? undefined : sourceAddress(config);
  const snapshots = source && new MysqlSnapshots({ source, connections: config.snapshotConnections, logger });
  return (writer) => new Edge(address, writer, config.streamTimeoutMs, snapshots);
}

export async function natsPublisher(config: Config, logger: Logger): Promise<OpenPublisher> {
  const address = natsAddress(config, "publishUrl");
  const { Publisher } = await import("../cluster/publisher.ts");
  return ({ log, health }, { serverId }) =>
    new Publisher(address, { ...config, log, health, logger, directoryId: serverId });
}

/** Publishers and edges share their consumers. Any other gateway keeps its own in files. */
export async function natsConsumerStore(config: Config, logger: Logger): Promise<OpenSharedStore | undefined> {
  const isEdge = config.followUrl !== undefined;
  if (!isEdge && config.publishUrl === undefined) return undefined;
  const address = natsAddress(config, isEdge ? "followUrl" : "publishUrl");
  const { BucketStore } = await import("../cluster/bucket-store.ts");
  return ({ serverId }) => new BucketStore(address, { directoryId: serverId, isEdge, logger });
}
