import { DiscardPolicy, JetStreamApiError, RetentionPolicy, StorageType, JetStreamApiCodes } from "@nats-io/jetstream";
import type { StreamInfo } from "@nats-io/jetstream";
import { nanos } from "@nats-io/transport-node";
import { Interruption } from "../model/interruption.ts";
import { feedSubject } from "./format.ts";
import type { Stream } from "./stream.ts";

const DEFAULT_BYTES = 10e9;
const LEAST_DEFAULT_BYTES = 8e6;
const CLUSTER_REPLICAS = 3;
/** How NATS says that it cannot reserve the space: for the account, on the server, and in a cluster. */
const NO_ROOM = /resource limits exceeded|insufficient (storage|resources)|exceed account max/;

/** The limits of a stream that the publisher creates. */
export interface StreamLimits {
  readonly natsReplicas?: number;
  readonly natsMaxBytes?: number;
  readonly natsMaxAge: number;
}

/** Finds the stream, or creates it. One that exists is left as its operator has set it. */
export async function provision(stream: Stream, limits: StreamLimits): Promise<StreamInfo> {
  const info = await stream.info().catch((error: unknown) => {
    if (!(error instanceof JetStreamApiError) || error.code !== JetStreamApiCodes.StreamNotFound) throw error;
    return create(stream, limits, limits.natsMaxBytes ?? DEFAULT_BYTES);
  });
  const subject = feedSubject(stream.name);
  if (info.config.subjects?.join() !== subject || info.config.retention !== RetentionPolicy.Limits) {
    throw new Interruption(
      `Stream ${stream.name} must have the one subject ${subject}, and retention by limits. Change it, or name another with --nats-stream.`,
    );
  }
  return info;
}

async function create(stream: Stream, limits: StreamLimits, bytes: number): Promise<StreamInfo> {
  const { cluster, connect_urls: servers = [] } = stream.connection.info ?? {};
  try {
    return await stream.api.streams.add({
      name: stream.name,
      description: "A Tailrace change feed",
      subjects: [feedSubject(stream.name)],
      storage: StorageType.File,
      discard: DiscardPolicy.Old,
      max_bytes: bytes,
      max_age: nanos(limits.natsMaxAge),
      num_replicas: limits.natsReplicas ?? (cluster && servers.length !== 1 ? CLUSTER_REPLICAS : 1),
    });
  } catch (error) {
    if (!(error instanceof JetStreamApiError)) throw error;
    if (NO_ROOM.test(error.message) && limits.natsMaxBytes === undefined && bytes > LEAST_DEFAULT_BYTES) {
      return create(stream, limits, Math.floor(bytes / 2));
    }
    throw new Interruption(
      `NATS would not create stream ${stream.name} (${error.message}). See --nats-replicas and --nats-max-bytes.`,
    );
  }
}
