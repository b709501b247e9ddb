import type { Capture } from "../../model/capture.ts";
import { unseenParts } from "../../mysql/catalogue/visibility.ts";
import { Grants } from "../../mysql/grants.ts";
import type { Finding } from "../../mysql/requirements.ts";
import type { ServerFacts } from "../../mysql/server-facts.ts";
import type { Session } from "../../mysql/session.ts";

const MAY_REPLICATE = /^GRANT [A-Z_, ]*\b(?:ALL PRIVILEGES|REPLICATION SLAVE)\b[A-Z_, ]* ON \*\.\* TO /;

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
  const unseen = unseenParts(await Grants.read((sql) => session.query(sql)), capture);
  return {
    unmet: mayReplicate ? [] : [lacks("REPLICATION SLAVE", "it cannot read the binary log")],
    warnings:
      unseen.length === 0
        ? []
        : [lacks("SELECT", "snapshots cannot read every captured table, and foreign keys cannot be seen", unseen)],
  };
}
