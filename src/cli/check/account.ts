import type { Capture } from "../../model/capture.ts";
import { isExact } from "../../model/table-patterns.ts";
import { unseenParts } from "../../mysql/catalogue/visibility.ts";
import { Grants, mayReplicate } from "../../mysql/grants.ts";
import type { Finding } from "../../mysql/requirements.ts";
import type { ServerFacts } from "../../mysql/server-facts.ts";
import type { Session } from "../../mysql/session.ts";
import { quoted } from "../../mysql/sql/quoting.ts";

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

  const unseen = unseenParts(await Grants.read(session.query), capture);
  // A grant on all but the excluded columns will do for a snapshot, and one on the whole table is not what is wanted.
  const guarded = capture.excludedColumns.all.flatMap((exclusion) =>
    isExact(exclusion) ? `${quoted(exclusion.schema.join())}.${quoted(exclusion.table.join())}` : [],
  );
  const [partly, wholly] = [
    unseen.filter((part) => guarded.includes(part)),
    unseen.filter((part) => !guarded.includes(part)),
  ];
  return {
    unmet: (await mayReplicate(session.query)) ? [] : [lacks("REPLICATION SLAVE", "it cannot read the binary log")],
    warnings: [
      ...(wholly.length > 0
        ? [lacks("SELECT", "snapshots cannot read every captured table, and foreign keys cannot be seen", wholly)]
        : []),
      ...(partly.length > 0
        ? [
            lacks(
              "REFERENCES",
              "foreign keys cannot be seen. A snapshot needs SELECT only on the columns that are not excluded",
              partly,
            ),
          ]
        : []),
    ],
  };
}
