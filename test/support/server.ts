import { execFileSync } from "node:child_process";
import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createConnection } from "mysql2/promise";
import { findMysqld } from "../../src/cli/demo/find-mysqld.ts";
import { ThrowawayMysql } from "../../src/cli/demo/throwaway-mysql.ts";

let databases = 0;

/** A real server, with a root session. */
export async function startServer(flags: string[]) {
  const server = await ThrowawayMysql.launch(await findMysqld(), ["--sync-binlog=0", ...flags]);
  const connect = async (options = {}) => {
    const connection = await createConnection({
      socketPath: join(server.directory, "socket"),
      user: "root",
      charset: "utf8mb4",
      multipleStatements: true,
      supportBigNumbers: true,
      dateStrings: true,
      ...options,
    });
    return connection.on("error", () => {});
  };
  let session = await connect();
  const sql = async (text: string, values?): Promise<any> => (await session.query(text, values))[0];
  const value = async (expression: string): Promise<any> => (await sql(`SELECT ${expression} AS v`))[0].v;

  return {
    server,
    port: server.port,
    url: server.url,
    /** 8.0, 8.4 or 9.6. */
    version: Number.parseFloat(await value("@@version")),
    /** The server whose binary log is read, which may not be the one that is written to. */
    source: { sql, readLog: (name: string) => readFile(join(server.directory, "data", name)) },
    connect,
    sql,
    value,
    executed: async (): Promise<string> => (await value("@@global.gtid_executed")).replaceAll("\n", ""),
    /** Makes an empty database the root session's default, and gives its name. */
    async newDatabase(name = `db${++databases}`) {
      await sql("CREATE DATABASE ??; USE ??", [name, name]);
      return name;
    },
    /** Pipes a script into the server's own command-line client. */
    script(input: string | Uint8Array, database: string) {
      const target = ["-uroot", `--socket=${join(server.directory, "socket")}`, "--default-character-set=utf8mb4"];
      return execFileSync(join(dirname(server.mysqld), "mysql"), ["--no-defaults", ...target, database], { input });
    },
    async restart(signal: NodeJS.Signals = "SIGKILL", newFlags = flags) {
      await server.stop(signal);
      await server.start(newFlags);
      session = await connect();
    },
    async destroy() {
      session.destroy();
      await server.destroy();
    },
  };
}
