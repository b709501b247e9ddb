import type { Capture } from "../model/capture.ts";
import { Halt } from "../model/halts.ts";
import type { HaltReason } from "../model/halts.ts";
import { covers, parseTablePattern, tableNamed } from "../model/table-patterns.ts";
import { asHosted } from "./hosting.ts";
import { OLDEST_VERSION } from "./server-facts.ts";
import type { ServerFacts } from "./server-facts.ts";

/** Something that is wrong with a server, and each of the ways to put it right. */
export interface Finding {
  readonly problem: string;
  readonly sql?: readonly string[];
  readonly flags?: readonly string[];
  /** Parameters of an Amazon RDS or Aurora parameter group. */
  readonly rds?: readonly string[];
  /** Server parameters of Azure, where they are not the same. */
  readonly azure?: readonly string[];
  readonly advice?: string;
}

export interface Unmet extends Finding {
  readonly reason: HaltReason;
}

const ROW_SETTINGS = [
  { variable: "binlog_format", wanted: "ROW", reason: "binlog_format_not_row" },
  { variable: "binlog_row_image", wanted: "FULL", reason: "binlog_row_image_not_full" },
  { variable: "binlog_row_metadata", wanted: "FULL", reason: "binlog_row_metadata_not_full" },
  { variable: "binlog_row_value_options", wanted: "", reason: "binlog_row_value_options_not_empty" },
] as const;

/** A running server moves through these one step at a time. */
const GTID_MODES = ["OFF", "OFF_PERMISSIVE", "ON_PERMISSIVE", "ON"];

/** Everything about a server's settings that stands in the way of a feed, in the order in which to put it right. */
export function unmetRequirements(facts: ServerFacts, capture: Capture): Unmet[] {
  if (facts.version < OLDEST_VERSION) {
    const problem = `The server is ${facts.variables.get("version")}, and MySQL 8.0.22 or later is needed.`;
    return [{ reason: "unsupported_server", problem }];
  }
  return [
    binaryLog(facts),
    ...rowSettings(facts),
    // After those, or the first transactions with a GTID would be ones that cannot be decoded.
    gtidMode(facts),
    replicationClient(facts),
    replicaUpdates(facts),
    filters(facts, capture),
  ].flatMap((unmet) => (unmet ? asHosted(unmet, facts.hosting) : []));
}

function binaryLog({ variables, hosting }: ServerFacts): Unmet | undefined {
  if (variables.get("log_bin") === "ON") return undefined;
  const unmet = { reason: "binlog_disabled", problem: "log_bin is OFF, and must be ON." } as const;
  if (hosting === "aurora") {
    const problem = `${unmet.problem} On Aurora, binlog_format turns it on, and only the writer has a binary log.`;
    return { ...unmet, problem, rds: ["binlog_format=ROW"] };
  }
  if (hosting === "rds") return { ...unmet, advice: "Turn on automated backups, which RDS ties the binary log to." };
  return { ...unmet, flags: ["--log-bin"], advice: "Remove skip-log-bin and restart MySQL." };
}

function gtidMode({ variables }: ServerFacts): Unmet | undefined {
  const mode = variables.get("gtid_mode") ?? "OFF";
  if (mode === "ON") return undefined;
  const steps = GTID_MODES.slice(GTID_MODES.indexOf(mode) + 1);
  return {
    reason: "gtid_mode_not_on",
    problem: `gtid_mode is ${mode}, and must be ON.`,
    sql: ["SET PERSIST enforce_gtid_consistency = ON;", ...steps.map((step) => `SET PERSIST gtid_mode = ${step};`)],
    flags: ["--gtid-mode=ON", "--enforce-gtid-consistency=ON"],
    rds: ["gtid-mode=ON", "enforce_gtid_consistency=ON"],
    azure: ["enforce_gtid_consistency=ON", ...steps.map((step) => `gtid_mode=${step}`)],
    advice: "With replicas, finish each step on every server before the next.",
  };
}

function rowSettings({ variables }: ServerFacts): Unmet[] {
  return ROW_SETTINGS.filter(({ variable, wanted }) => (variables.get(variable) ?? wanted) !== wanted).map(
    ({ variable, wanted, reason }) => ({
      reason,
      problem: `${variable} is ${variables.get(variable)}, and must be ${wanted || "empty"}.`,
      sql: [`SET PERSIST ${variable} = '${wanted}';`],
      flags: [`--${variable.replaceAll("_", "-")}=${wanted}`],
      rds: [`${variable}=${wanted}`],
    }),
  );
}

function replicationClient({ replication, account }: ServerFacts): Unmet | undefined {
  if (replication) return undefined;
  return {
    reason: "auth_failed",
    problem: "The account lacks REPLICATION CLIENT, so binlog filters that would hide changes cannot be checked.",
    sql: [`GRANT REPLICATION CLIENT ON *.* TO ${account};`],
  };
}

function replicaUpdates({ variables, replication }: ServerFacts): Unmet | undefined {
  const logged = variables.get("log_replica_updates") ?? variables.get("log_slave_updates");
  if (logged === "ON" || variables.get("log_bin") !== "ON" || !replication?.isReplica) return undefined;
  return {
    reason: "replica_updates_not_logged",
    problem: "log_replica_updates is OFF, so replicated writes are missing from this server's binary log.",
    flags: ["--log-replica-updates=ON"],
  };
}

function filters({ replication }: ServerFacts, capture: Capture): Unmet | undefined {
  const { onlySchemas = [], ignoredSchemas = [] } = replication ?? {};
  const isLogged = (pattern: string): boolean =>
    onlySchemas.some((schema) => covers(tableNamed(capture.spell(schema), null), parseTablePattern(pattern)));
  const reason = "binlog_filtered";
  if (onlySchemas.length > 0) {
    if (capture.spec.include.every(isLogged)) return undefined;
    const advice = `Remove that option, or set --capture '${onlySchemas.map((schema) => `${schema}.*`).join(",")}'.`;
    return { reason, problem: `binlog-do-db logs only ${onlySchemas.join(", ")}, and more is captured.`, advice };
  }
  const hidden = ignoredSchemas.filter((schema) => capture.has(capture.spell(schema), null));
  if (hidden.length === 0) return undefined;
  const advice = `Remove that option, or set --exclude '${hidden.map((schema) => `${schema}.*`).join(",")}'.`;
  return { reason, problem: `binlog-ignore-db hides ${hidden.join(", ")}, which is captured.`, advice };
}

/** The problem on one line, and each fix indented below it. */
export function describeFinding({ problem, sql, flags, rds, advice }: Finding): string {
  const fixes = [
    ...(sql ?? []).map((statement, i) => `${i === 0 ? "SQL:  " : "      "} ${statement}`),
    flags && `Flags: ${flags.join(" ")}`,
    rds && `RDS:   ${rds.join(", ")}`,
    advice,
  ];
  return [problem, ...fixes.filter((fix) => fix !== undefined)].join("\n    ");
}

/** Halts for the most basic of the unmet requirements, and lists them all. */
export function assertRequirements(facts: ServerFacts, capture: Capture): void {
  const unmet = unmetRequirements(facts, capture);
  const basic = unmet.find(({ reason }) => reason === "binlog_disabled" || reason === "gtid_mode_not_on") ?? unmet[0];
  if (basic === undefined) return;
  throw new Halt(basic.reason, basic.problem, { unmet: unmet.map(describeFinding) });
}
