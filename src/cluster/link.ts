import { EventEmitter } from "node:events";
import { checkServerIdentity } from "node:tls";
import type { PeerCertificate } from "node:tls";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect, errors, jwtAuthenticator, nkeyAuthenticator } from "@nats-io/transport-node";
import type { ConnectionOptions, Msg, NatsConnection } from "@nats-io/transport-node";
import { Halt } from "../model/halts.ts";
import { Interruption } from "../model/interruption.ts";
import type { NatsAddress } from "./address.ts";
import { pulseSchema, pulseSubject } from "./format.ts";
import type { Pulse } from "./format.ts";
import { REQUEST_TIMEOUT_MS, Stream } from "./stream.ts";

const RECONNECT_MS = 250;
/** A server that has missed two of these is given up for another. */
const PING_MS = 3000;

/** A gateway's one connection to NATS. It outlives failures, and so remembers the servers that the cluster has named. */
export class Link extends EventEmitter<{ pulse: [Pulse] }> {
  readonly #address: NatsAddress;
  #opening: Promise<Stream> | undefined;
  #connection: NatsConnection | undefined;
  #closed = false;

  constructor(address: NatsAddress) {
    super();
    this.#address = address;
  }

  /** @throws Halt or Interruption */
  open(): Promise<Stream> {
    return (this.#opening ??= this.#connect().catch((error: unknown) => {
      this.#opening = undefined;
      throw this.judge(error);
    }));
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#connection?.close();
  }

  /** Tells what a retry may cure from what it will not. The client's messages name servers and subjects, and no secret. */
  judge(error: unknown): Halt | Interruption {
    if (error instanceof Halt || error instanceof Interruption) return error;
    const { message, cause, code }: { message?: string; cause?: unknown; code?: unknown } = Object(error);
    const where = `NATS at ${this.#address.servers.join(", ")}`;
    if ([error, cause].some(isRefusal)) {
      const advice = "Check the login in the URL, --nats-password or --nats-creds, and the account's permissions.";
      return new Halt("auth_failed", `${where} refused this gateway (${message}). ${advice}`);
    }
    if (/CERT|SSL|TLS|SIGNATURE/.test(String(code ?? Object(cause).code)) || /'tls'/.test(String(message))) {
      const advice = "Check --nats-ca, --nats-cert and --nats-key.";
      return new Halt("tls_failed", `TLS with ${where} failed (${message}). ${advice}`);
    }
    const isUnanswered = cause instanceof errors.RequestError && cause.isNoResponders();
    const problem = isUnanswered ? "JetStream is off, is electing a leader, or has lost the stream" : message;
    return new Interruption(`${where}, stream ${this.#address.stream}: ${problem}.`, {
      problem: "NATS or its stream cannot be reached.",
    });
  }

  async #connect(): Promise<Stream> {
    const { stream } = this.#address;
    const connection = (this.#connection = await connect(optionsFor(this.#address)));
    if (this.#closed) await connection.close();
    void connection.closed().then(() => (this.#opening = undefined));
    connection.subscribe(pulseSubject(stream), {
      callback: (error, message) => {
        const pulse = error ? undefined : readPulse(message);
        if (pulse) this.emit("pulse", pulse);
      },
    });
    const api = await jetstreamManager(connection, { checkAPI: false, timeout: REQUEST_TIMEOUT_MS });
    return new Stream(connection, api, stream);
  }
}

/** Whether the account lacks the permission for a request. */
export const isForbidden = (error: unknown): boolean =>
  error instanceof errors.PermissionViolationError || (error instanceof Error && isForbidden(error.cause));

const isRefusal = (error: unknown): boolean =>
  error instanceof errors.AuthorizationError ||
  error instanceof errors.UserAuthenticationExpiredError ||
  error instanceof errors.PermissionViolationError;

function readPulse(message: Msg): Pulse | undefined {
  try {
    return pulseSchema.parse(message.json());
  } catch {
    return undefined;
  }
}

function optionsFor({ servers, login, nkey, tls }: NatsAddress): ConnectionOptions {
  const hosts = servers.map((server) => server.replaceAll(/:\d+$|[[\]]/g, ""));
  // The client would check a server that is given by its address against the name "localhost".
  const identity = {
    checkServerIdentity(_name: string, certificate: PeerCertificate): Error | undefined {
      const mismatches = hosts.map((host) => checkServerIdentity(host, certificate));
      return mismatches.includes(undefined) ? undefined : mismatches[0];
    },
  };
  const seed = nkey && Buffer.from(nkey.seed);
  const authenticator = nkey?.jwt ? jwtAuthenticator(nkey.jwt, seed) : seed && nkeyAuthenticator(seed);
  return {
    name: "tailrace",
    servers,
    ...login,
    ...(authenticator && { authenticator }),
    ...(tls && { tls: { ...tls, ...identity } }),
    resolve: false,
    noEcho: true,
    noAsyncTraces: true,
    timeout: REQUEST_TIMEOUT_MS,
    pingInterval: PING_MS,
    maxReconnectAttempts: -1,
    reconnectTimeWait: RECONNECT_MS,
  };
}
