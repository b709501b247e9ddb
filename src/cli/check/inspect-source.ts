import { escape } from "mysql2";
import type { Capture } from "../../model/capture.ts";
import { Halt } from "../../model/halts.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import { asHosted } from "../../mysql/hosting.ts";
import { unmetRequirements } from "../../mysql/requirements.ts";
import type { Finding } from "../../mysql/requirements.ts";
import { OLDEST_VERSION, readServerFacts } from "../../mysql/server-facts.ts";
import type { ServerFacts } from "../../mysql/server-facts.ts";
import { Session } from "../../mysql/session.ts";
import { isLoopback } from "../../server/access/loopback.ts";
import { inspectAccount } from "./account.ts";
import { inspectCascades } from "./cascades.ts";
import { inspectExcludedColumns } from "./excluded-columns.ts";
import { inspectRetention } from "./retention.ts";
import { inspectTables } from "./tables.ts";

const TIMEOUT_MS = 15_000;

interface Inspection {
  readonly version?: string;
  /** Each of these would halt a feed. */
  readonly unmet: readonly Finding[];
  readonly warnings: readonly Finding[];
}

/** Reads all that bears on a feed, and writes nothing. @throws Interruption if the server cannot be reached. */
export async function inspectSource(
  address: SourceAddress,
  configured: Capture,
  cascadeStoreBytes: number,
): Promise<Inspection> {
  let session: Session | undefined;
  try {
    session = await Session.open(address, TIMEOUT_MS);
    const facts = await readServerFacts(session);
    const capture = configured.on(facts);
    const settings = { version: facts.variables.get("version"), unmet: unmetRequirements(facts, capture) };
    if (facts.version < OLDEST_VERSION) return { ...settings, warnings: [] };
    const account = await inspectAccount(session, facts, capture);
    const columns = await inspectExcludedColumns(address, session.query, capture);
    return {
      ...settings,
      unmet: [...account.unmet, ...settings.unmet, ...columns.unmet],
      warnings: [
        ...account.warnings,
        ...encryption(address),
        ...checksums(facts),
        ...(await inspectRetention(session, facts)),
        ...(await inspectTables(session, capture)),
        ...(await inspectCascades(session.query, capture, cascadeStoreBytes)),
        ...columns.warnings,
      ],
    };
  } catch (error) {
    if (!(error instanceof Halt)) throw error;
    return { unmet: [refusedLogin(error, address)], warnings: [] };
  } finally {
    session?.close();
  }
}

function refusedLogin({ reason, message }: Halt, { user }: SourceAddress): Finding {
  if (reason !== "auth_failed") return { problem: message };
  const account = `${escape(user)}@'%'`;
  return {
    problem: message,
    sql: [
      `CREATE USER ${account} IDENTIFIED BY 'choose a password';`,
      `GRANT REPLICATION SLAVE, REPLICATION CLIENT, SELECT ON *.* TO ${account};`,
    ],
    advice: "If the account exists, correct the password. TAILRACE_MYSQL_PASSWORD takes it with no escaping.",
  };
}

function checksums({ variables, hosting }: ServerFacts): Finding[] {
  if (variables.get("binlog_checksum") !== "NONE") return [];
  const finding = {
    problem: "binlog_checksum is NONE, so damage to a binary log can reach subscribers unnoticed.",
    sql: ["SET PERSIST binlog_checksum = CRC32;"],
    flags: ["--binlog-checksum=CRC32"],
    rds: ["binlog_checksum=CRC32"],
  };
  return [asHosted(finding, hosting)];
}

function encryption({ host, tls }: SourceAddress): Finding[] {
  if (isLoopback(host) || (tls !== "off" && tls !== "unverified")) return [];
  const problem =
    tls === "off" ? "TLS is off, so rows cross the network in the clear." : "The server's certificate is not verified.";
  return [{ problem, advice: "Set --mysql-tls verify, with the server's authority in --mysql-ca." }];
}
