import { formatDuration } from "../../model/quantities.ts";
import { asHosted } from "../../mysql/hosting.ts";
import type { Finding } from "../../mysql/requirements.ts";
import type { ServerFacts } from "../../mysql/server-facts.ts";
import type { Session } from "../../mysql/session.ts";

const DAY_SECONDS = 86_400;
const WEEK_SECONDS = 7 * DAY_SECONDS;
const CONSEQUENCE = "A gateway that is stopped or halted for longer loses changes.";

/** Warns if the source keeps its binary logs for less than a day. */
export async function inspectRetention(session: Session, { variables, hosting }: ServerFacts): Promise<Finding[]> {
  // Only RDS and Aurora have this table, and the account may not be allowed to read it.
  const [setting] = await session
    .query("SELECT value FROM mysql.rds_configuration WHERE name = 'binlog retention hours'")
    .catch(() => []);
  if (setting || hosting === "rds" || hosting === "aurora") return onAmazon(setting && Number(setting.value));

  const seconds = Number(variables.get("binlog_expire_logs_seconds"));
  const isKeptForEver = seconds === 0 && hosting !== "azure";
  if (isKeptForEver || seconds >= DAY_SECONDS) return [];
  const problem =
    seconds === 0
      ? "binlog_expire_logs_seconds is 0, with which Azure purges a binary log at once when nothing reads it. A gateway that is stopped or halted loses changes."
      : `binlog_expire_logs_seconds keeps binary logs for only ${formatDuration(seconds * 1000)}. ${CONSEQUENCE}`;
  const finding = {
    problem,
    sql: [`SET PERSIST binlog_expire_logs_seconds = ${WEEK_SECONDS};`],
    flags: [`--binlog-expire-logs-seconds=${WEEK_SECONDS}`],
    azure: [`binlog_expire_logs_seconds=${WEEK_SECONDS}`],
  };
  return [asHosted(finding, hosting)];
}

/** @param hours 0 where none are set, which is the default; undefined where they cannot be read. */
function onAmazon(hours: number | undefined): Finding[] {
  if (hours !== undefined && hours >= 24) return [];
  const problem =
    hours === undefined
      ? "RDS keeps binary logs only for as long as it is told to, which this account cannot read in mysql.rds_configuration."
      : `RDS keeps binary logs for only ${hours} hours, by its setting "binlog retention hours".`;
  return [
    { problem: `${problem} ${CONSEQUENCE}`, sql: ["CALL mysql.rds_set_configuration('binlog retention hours', 168);"] },
  ];
}
