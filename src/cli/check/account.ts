import { escapeId } from "mysql2";
import type { Capture } from "../../model/capture.ts";
import { isExact, parseTablePattern } from "../../model/table-patterns.ts";
import { Grants } from "../../mysql/grants.ts";
import type { Finding } from "../../mysql/requirements.ts";
import type { ServerFacts } from "../../mysql/server-facts.ts";
import type { Session } from "../../mysql/session.ts";

const MAY_REPLICATE = /^GRANT [A-Z_, ]*\b(?:ALL PRIVILEGES|REPLICATION SLAVE)\b[A-Z_, ]* ON \*\.\* TO /;

const quoted = (name: string): string => escapeId(name, true);

/** The privileges that the account lacks. Those of its active roles count. */
export async function inspectAccount(
  session: Session,
  { account }: ServerFacts,
  capture: Capture,
): Promise<{ unmet: Finding[]; warnings: Finding[] }> {
  const lacks = (privilege: string, consequence: string, targets = ["*.*"]): Finding => ({
    problem: `The account lacks ${privilege}, so ${consequence}.`,
    sql: targets.map((target) => `GRANT ${privilege} ON ${target} TO ${account};`),
  });

  const grants = await session.query("SHOW GRANTS");
  const mayReplicate = grants.some((grant) => MAY_REPLICATE.test(String(Object.values(grant)[0])));
  const unseen = unseenTargets(await Grants.read((sql) => session.query(sql)), capture);
  return {
    unmet: mayReplicate ? [] : [lacks("REPLICATION SLAVE", "it cannot read the binary log")],
    warnings:
      unseen.length === 0
        ? []
        : [lacks("SELECT", "snapshots cannot read every captured table, and foreign keys cannot be seen", unseen)],
  };
}

/** The parts of the capture that no grant covers, as GRANT would name them. */
function unseenTargets(grants: Grants, capture: Capture): string[] {
  const targets = capture.spec.include.map(parseTablePattern).flatMap((pattern) => {
    // No name holds a NUL, so only a wildcard in a grant can cover one in the capture.
    const schema = pattern.schema.join("\0\0");
    const table = isExact(pattern) ? pattern.table.join() : undefined;
    if (grants.sees(schema, table)) return [];
    return pattern.schema.length > 1 ? "*.*" : `${quoted(schema)}.${table === undefined ? "*" : quoted(table)}`;
  });
  return [...new Set(targets)];
}
