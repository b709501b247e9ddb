// With AWKWARD_SOURCE=1, tests write to a primary, and gateways read a replica of it that is set up in every way that has
// ever misled a feed.
import { startServer } from "./server.ts";

const FOLDED = "--lower-case-table-names=1";
const AWKWARD = [
  "--server-id=2",
  "--relay-log=relay",
  "--performance-schema=ON",
  "--replica-parallel-workers=4",
  "--autocommit=OFF",
  "--init-connect=SET NAMES latin1",
  "--sql-mode=ANSI,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH",
  "--default-time-zone=+13:45",
];

/** Like the primary, but each of its calls returns once the replica has all that was committed. */
export async function startAwkwardSource(flags: string[]) {
  const [primary, replica] = await Promise.all([
    startServer([FOLDED, ...flags]),
    startServer([FOLDED, ...AWKWARD, ...flags]),
  ]);
  await replica.sql(`SET autocommit = 1, sql_mode = '', sql_log_bin = 0;
    CREATE ROLE reader; GRANT REPLICATION SLAVE, REPLICATION CLIENT, SELECT ON *.* TO reader;
    CREATE USER awkward DEFAULT ROLE reader;
    CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ${primary.port}, SOURCE_USER = 'root',
      SOURCE_AUTO_POSITION = 1, SOURCE_SSL = 1;
    START REPLICA`);
  // The test's own session may be within a transaction, or about to ask for its warnings.
  const observer = await primary.connect();
  const catchUp = async () => {
    const [[{ gtids }]]: any = await observer.query("SELECT @@global.gtid_executed AS gtids");
    while (Number(await replica.value(`WAIT_FOR_EXECUTED_GTID_SET('${gtids}', 0.5)`)) === 1) {
      const [failed] = await replica.sql(
        "SELECT LAST_ERROR_MESSAGE AS error FROM performance_schema.replication_applier_status_by_worker WHERE LAST_ERROR_NUMBER",
      );
      if (failed) throw new Error(`The replica is stuck: ${failed.error}`);
    }
  };

  return {
    ...primary,
    port: replica.port,
    url: replica.url.replace("root", "awkward"),
    source: { sql: replica.sql, readLog: (name: string) => catchUp().then(() => replica.source.readLog(name)) },
    sql: (text: string, values?) => primary.sql(text, values).finally(catchUp),
    script(input: string | Uint8Array, database: string) {
      const output = primary.script(input, database);
      const gtids = String(primary.script("SELECT REPLACE(@@global.gtid_executed, '\\n', '')", "mysql")).split("\n")[1];
      replica.script(`DO WAIT_FOR_EXECUTED_GTID_SET('${gtids}', 30)`, "mysql");
      return output;
    },
    newDatabase: (name?: string) => primary.newDatabase(name).finally(catchUp),
    async destroy() {
      observer.destroy();
      await Promise.all([primary.destroy(), replica.destroy()]);
    },
  };
}
