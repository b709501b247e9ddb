import { z } from "zod";
import { listOf, parsableBy, tablePatterns } from "../../feed/filters/filter-spec.ts";
import { parseColumnPattern } from "../../model/column-patterns.ts";
import { unknownName } from "../../model/nearest.ts";
import { duration, integer, size, sizeOrZero, toggle } from "../../model/units.ts";
import { TLS_MODES } from "../../mysql/address.ts";
import { LIVENESS_DEFAULTS } from "../../supervisor/liveness.ts";
import { parseStart } from "./start.ts";

/** Each message to NATS names them all. */
const MOST_COLUMN_PATTERNS = 256;
const LOG_LEVELS = ["debug", "info", "warn", "error", "silent"] as const;

const oneOf = <const T extends readonly string[]>(values: T) =>
  z
    .string()
    .trim()
    .toLowerCase()
    .pipe(z.enum(values, { error: ({ input }) => unknownName("value", String(input), values) }));

/** Split at commas only: a secret may hold anything else. */
const secrets = z
  .union([z.string(), z.array(z.string())])
  .transform((given) =>
    [given]
      .flat()
      .flatMap((text) => text.split(",").map((secret) => secret.trim()))
      .filter(Boolean),
  )
  .default([]);

const origin = z
  .string()
  .transform((text) => (text === "*" ? text : (URL.parse(text)?.origin ?? "null")))
  .refine((text) => text !== "null", { error: "must be * or an origin, such as https://app.example.com" });

/** Every setting of a gateway. Flags, environment variables, `--help` and docs/configuration.md all come from this. */
export const configSchema = z.strictObject({
  mysqlUrl: z.string().optional().describe("The source: mysql://user:password@host:3306."),
  mysqlPassword: z.string().optional().describe("The password, with no need to escape it."),
  mysqlPasswordFile: z.string().optional().describe("A file that holds the password, read at each connect."),
  mysqlTls: oneOf(TLS_MODES)
    .optional()
    .describe(
      "verify (chain and name), verify-ca, unverified or off. The default is verify, or off for a loopback host with no --mysql-ca.",
    ),
  mysqlCa: z.string().optional().describe("A PEM file with the source's certificate authority."),
  serverId: integer(1, 2 ** 32 - 1)
    .optional()
    .describe("The replica identity. By default one that belongs to the data directory, and differs in a copy of it."),
  start: parsableBy(parseStart)
    .optional()
    .describe("Where an empty log begins: now (the default), earliest, a checkpoint, a time or a GTID set."),
  capture: tablePatterns
    .default([])
    .describe("The tables to read, as patterns. By default all but the system schemas."),
  exclude: tablePatterns.default([]).describe("Tables to leave out, as patterns."),
  excludeColumns: listOf(parsableBy(parseColumnPattern), MOST_COLUMN_PATTERNS)
    .default([])
    .describe("Columns whose values are never delivered or stored: `shop.users.password_hash,*.*.card_*`."),
  dataDir: z.string().prefault("./tailrace-data").describe("Holds the log and the state. One process at a time."),
  retention: duration.prefault("7d").describe("How long the log keeps a change."),
  retentionSize: size.prefault("10GB").describe("How large the log may grow."),
  cascadeStoreSize: sizeOrZero
    .prefault("2GB")
    .describe(
      "How large the copies may grow from which cascaded rows are worked out. With 0, notices are sent instead.",
    ),
  publishUrl: z
    .string()
    .optional()
    .describe("Also write the feed to NATS JetStream: nats://host:4222, or several with commas between."),
  followUrl: z
    .string()
    .optional()
    .describe("Be an edge: read the feed from NATS JetStream. Any --mysql-url is only for snapshots and sync."),
  natsStream: z
    .string()
    .trim()
    .regex(/^[\w-]{1,64}$/, { error: "must be up to 64 letters, digits, _ or -" })
    .prefault("tailrace")
    .describe("The JetStream stream that holds the feed."),
  natsPassword: z
    .string()
    .optional()
    .describe("The password of the user in the NATS URL or, with no user there, a token. It needs no escaping."),
  natsCreds: z.string().optional().describe("A NATS .creds file, or a file with an NKey seed."),
  natsCa: z.string().optional().describe("A PEM file with the certificate authority of NATS. It makes TLS required."),
  natsCert: z.string().optional().describe("A PEM file with a client certificate for NATS."),
  natsKey: z.string().optional().describe("A PEM file with that certificate's key."),
  natsReplicas: integer(1, 5)
    .optional()
    .describe("Copies of a stream that the publisher creates. By default 3 in a cluster, and otherwise 1."),
  natsMaxBytes: size
    .optional()
    .describe(
      "How large a stream that the publisher creates may grow. By default 10GB, or less if NATS has no room for that.",
    ),
  natsMaxAge: duration.prefault("7d").describe("How long a stream that the publisher creates keeps a message."),
  host: z.string().trim().prefault("127.0.0.1").describe("The address to listen on."),
  port: integer(0, 65_535).prefault(8787).describe("The port to listen on."),
  tlsCert: z
    .string()
    .optional()
    .describe("A PEM file with a certificate and its chain. The port then serves HTTPS only."),
  tlsKey: z.string().optional().describe("A PEM file with that certificate's key."),
  token: secrets.describe("Tokens that may read everything."),
  adminToken: secrets.describe("Tokens that may also resume the feed and manage consumers."),
  jwtSecret: secrets.describe("Secrets that sign scoped tokens."),
  jwksUrl: z
    .url({ protocol: /^https?$/ })
    .optional()
    .describe("Where the public keys of scoped tokens are."),
  jwtIssuer: z.string().optional().describe("The `iss` that a scoped token must have."),
  jwtAudience: z.string().optional().describe("The `aud` that a scoped token must have."),
  allowOrigin: listOf(origin, 1000)
    .default([])
    .describe("Browser origins, other than the gateway's own, that may call it."),
  allowAnonymous: toggle.default(false).describe("Listen beyond loopback with no token set."),
  maxSubscribers: integer(1).prefault(20_000).describe("Subscribers at once."),
  maxSubscribersPerToken: integer(1).prefault(100).describe("Subscribers at once for one JWT."),
  subscriberTimeoutMs: integer(1)
    .prefault(60_000)
    .describe("How long a subscriber may read nothing before it is dropped."),
  snapshotConnections: integer(1, 64).prefault(4).describe("Connections to MySQL that all snapshots share."),
  heartbeatPeriodMs: integer(0)
    .prefault(LIVENESS_DEFAULTS.heartbeatPeriodMs)
    .describe("How often an idle source is asked to show that it is alive."),
  streamTimeoutMs: integer(0)
    .optional()
    .describe("Silence for this long is a stall. By default four heartbeat periods."),
  maxCommandRetries: integer(0)
    .prefault(LIVENESS_DEFAULTS.maxCommandRetries)
    .describe("Failures in a row to establish a stream, before the feed halts."),
  maxReconnectCycles: integer(0)
    .optional()
    .describe(
      `Streams lost within the window, before the feed halts. By default ${LIVENESS_DEFAULTS.maxReconnectCycles}, or as many stalls as fit the window.`,
    ),
  cycleWindowMs: integer(0, Number.MAX_SAFE_INTEGER)
    .prefault(LIVENESS_DEFAULTS.cycleWindowMs)
    .describe("How long a lost stream counts."),
  reconnectBackoffMs: integer(0, 3_600_000)
    .prefault(LIVENESS_DEFAULTS.reconnectBackoffMs)
    .describe("The first wait before reconnecting. It doubles with jitter, up to 40 times this."),
  logLevel: oneOf(LOG_LEVELS).prefault("info").describe("debug, info, warn, error or silent."),
});

/** The settings as a caller gives them: the flags of `tailrace serve`, in camel case. */
export type GatewayOptions = z.input<typeof configSchema>;
export type Settings = z.output<typeof configSchema>;

export const flagOf = (key: string): string => `--${key.replaceAll(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
export const variableOf = (key: string): string =>
  `TAILRACE_${flagOf(key).slice(2).replaceAll("-", "_").toUpperCase()}`;
