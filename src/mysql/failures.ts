import { Halt } from "../model/halts.ts";
import { Interruption } from "../model/interruption.ts";

const ER_ACCESS_DENIED = 1045;
const ER_FATAL_ERROR_READING_BINLOG = 1236;
const ER_SECURE_TRANSPORT_REQUIRED = 3159;

/** A wrong, expired or locked account, a host that may not connect, or a missing privilege or login plugin. */
const ACCESS_ERRORS = new Set([1044, 1045, 1129, 1130, 1227, 1251, 1524, 1698, 1820, 1862, 3118, 3955]);
/** The server is busy, going down or offline, or cut the session. */
export const PASSING_ERRORS = new Set([1040, 1053, 1152, 1158, 1159, 1160, 1161, 1203, 1226, 1317, 3032, 3169, 4031]);

const [UNRESOLVED, UNREACHABLE] = ["MySQL's host name cannot be resolved.", "MySQL cannot be reached."];
const PROBLEMS = new Map([
  ["ECONNREFUSED", "MySQL refuses connections."],
  ["ENOTFOUND", UNRESOLVED],
  ["EAI_AGAIN", UNRESOLVED],
  ["ETIMEDOUT", UNREACHABLE],
  ["EHOSTUNREACH", UNREACHABLE],
  ["ENETUNREACH", UNREACHABLE],
  ["ER_CON_COUNT_ERROR", "MySQL has reached max_connections."],
]);

export const isWrongPassword = ({ reason, details }: Halt): boolean =>
  reason === "auth_failed" && details.errno === ER_ACCESS_DENIED;

export const errnoOf = (error: unknown): number | undefined =>
  error instanceof Error && "errno" in error && typeof error.errno === "number" ? error.errno : undefined;

const accessRefused = (errno: number): Halt =>
  new Halt("auth_failed", `MySQL refused the account, its password or its privileges (error ${errno}).`, { errno });

/** Says whether a retry can cure a failed connection or query. The server's own text is never passed on. */
export function judgeFailure(error: unknown): Halt | Interruption {
  if (error instanceof Halt || error instanceof Interruption) return error;
  if (!(error instanceof Error)) return new Interruption("The connection failed.");
  const errno = errnoOf(error) ?? 0;
  const code = "code" in error ? String(error.code) : error.name;
  if (ACCESS_ERRORS.has(errno)) return accessRefused(errno);
  if (code === "AUTH_SWITCH_PLUGIN_ERROR" || code === "MYSQL_CLEAR_PASSWORD_NOT_ENABLED") {
    return new Halt("auth_failed", "The account's login plugin is not supported. Use caching_sha2_password.");
  }
  if (errno === ER_SECURE_TRANSPORT_REQUIRED) {
    return new Halt("tls_failed", "MySQL demands TLS. Set --mysql-tls to verify, verify-ca or unverified.");
  }
  if (code === "HANDSHAKE_NO_SSL_SUPPORT") {
    return new Halt("tls_failed", "MySQL offers no TLS. Turn it on there, or set --mysql-tls off.");
  }
  if (code === "HANDSHAKE_SSL_ERROR" && /does not match/.test(error.message)) {
    return new Halt(
      "tls_failed",
      "MySQL's certificate is for another name. Connect by that name, or set --mysql-tls verify-ca to check its issuer only.",
    );
  }
  if (code === "HANDSHAKE_SSL_ERROR" && /certificate/.test(error.message)) {
    return new Halt(
      "tls_failed",
      `MySQL's certificate is not trusted (${error.message}). Name its CA with --mysql-ca, or set --mysql-tls unverified.`,
    );
  }
  const message = `The connection to MySQL failed (${code}).`;
  return new Interruption(message, { problem: PROBLEMS.get(code) ?? message });
}

/** The same for an error packet on the stream, where very different conditions share one number. */
export function judgeDumpError(errno: number, text: string): Halt | Interruption {
  if (ACCESS_ERRORS.has(errno)) {
    return new Halt("auth_failed", "The account lacks the REPLICATION SLAVE privilege.", { errno });
  }
  if (PASSING_ERRORS.has(errno)) return new Interruption(`MySQL ended the stream (error ${errno}).`);
  if (errno === ER_FATAL_ERROR_READING_BINLOG) {
    if (/same server_uuid\/server_id/.test(text)) {
      return new Halt("server_id_conflict", "MySQL evicted this gateway for another replica with its server id.");
    }
    if (/anonymous transaction|GTID_MODE/.test(text)) {
      return new Halt("gtid_mode_not_on", "The binary log holds transactions without GTIDs.");
    }
    // The checks at the next connect say exactly what is missing, if anything is.
    if (/purged|more GTIDs than/.test(text)) return new Interruption("MySQL's history changed as the stream began.");
  }
  return new Halt("unrecognized_dump_error", `MySQL ended the stream with error ${errno}.`, { errno });
}
