import { DiscardPolicy, JetStreamApiError, RetentionPolicy, StorageType, JetStreamApiCodes } from "@nats-io/jetstream";
import type { StreamInfo } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { Interruption } from "../model/interruption.ts";
import { feedSubject } from "./format.ts";
import type { Stream } from "./stream.ts";

const DEFAULT_BYTES = 10e9;
const LEAST_DEFAULT_BYTES = 8e6;
const CLUSTER_REPLICAS = 3;
const REPLICAS_NOT_SUPPORTED = 10_074;
/** How NATS says that it cannot reserve the space: for the account, on the server, and in a cluster. */
const NO_ROOM = /resource limits exceeded|insufficient (storage|resources)|exceed account max/;
const AT_LIMIT = /maximum (bytes|messages)|message size exceeds/;

type NewStream = Parameters<Stream["api"]["streams"]["add"]>[0];

/** The limits of a stream that the publisher creates. */
export interface StreamLimits {
  readonly natsReplicas?: number;
  readonly natsMaxBytes?: number;
  readonly natsMaxAge: number;
}

/** Finds the stream, or creates it. One that exists is left as its operator has set it. */
export async function provision(stream: Stream, limits: StreamLimits): Promise<StreamInfo> {
  const info = await stream.info().catch((error: unknown) => {
    if (!isMissing(error)) throw error;
    return create(stream, limits);
  });
  const subject = feedSubject(stream.name);
  if (info.config.subjects?.join() !== subject || info.config.retention !== RetentionPolicy.Limits) {
    throw new Interruption(
      `Stream ${stream.name} must have the one subject ${subject}, and retention by limits. Change it, or name another with --nats-stream.`,
    );
  }
  return info;
}

export const isMissing = (error: unknown): boolean =>
  error instanceof JetStreamApiError && error.code === JetStreamApiCodes.StreamNotFound;

/** Whether a write was refused for a limit of the stream, the account or the server. */
export const isFull = (error: unknown): error is JetStreamApiError =>
  error instanceof JetStreamApiError && (NO_ROOM.test(error.message) || AT_LIMIT.test(error.message));

/** With `mayShrink`, the limit is halved until NATS has room. */
export async function addStream(
  stream: Stream,
  config: NewStream,
  bytes: number,
  mayShrink: boolean,
): Promise<StreamInfo> {
  try {
    return await stream.api.streams.add({ ...config, max_bytes: bytes });
  } catch (error) {
    const lacksRoom = error instanceof JetStreamApiError && NO_ROOM.test(error.message);
    if (!lacksRoom || !mayShrink || bytes <= LEAST_DEFAULT_BYTES) throw error;
    return addStream(stream, config, Math.floor(bytes / 2), mayShrink);
  }
}

async function create(stream: Stream, { natsReplicas, natsMaxBytes, natsMaxAge }: StreamLimits): Promise<StreamInfo> {
  const { cluster, connect_urls: servers = [] } = stream.connection.info ?? {};
  const add = (replicas: number): Promise<StreamInfo> => {
    const config = {
      name: stream.name,
      description: "A Tailrace change feed",
      subjects: [feedSubject(stream.name)],
      storage: StorageType.File,
      discard: DiscardPolicy.Old,
      max_age: nanos(natsMaxAge),
      num_replicas: replicas,
    };
    return addStream(stream, config, natsMaxBytes ?? DEFAULT_BYTES, natsMaxBytes === undefined);
  };
  return add(natsReplicas ?? (cluster && servers.length !== 1 ? CLUSTER_REPLICAS : 1))
    .catch((error: unknown) => {
      // A leaf node has a cluster's name even when it stands alone.
      const standsAlone = error instanceof JetStreamApiError && error.code === REPLICAS_NOT_SUPPORTED;
      if (!standsAlone || natsReplicas !== undefined) throw error;
      return add(1);
    })
    .catch((error: unknown) => {
      if (!(error instanceof JetStreamApiError)) throw error;
      throw new Interruption(
        `NATS would not create stream ${stream.name} (${error.message}). See --nats-replicas and --nats-max-bytes.`,
      );
    });
}
