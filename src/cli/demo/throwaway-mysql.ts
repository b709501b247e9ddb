import { spawn } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { cp, mkdir, mkdtemp, readFile, rename, rm, stat } from "node:fs/promises";
import { createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { createConnection } from "mysql2/promise";
import { CACHE } from "./find-mysqld.ts";
import { runProgram } from "./run-program.ts";

const START_TIMEOUT_MS = 90_000;

const SMALL_AND_QUICK = [
  "--no-defaults",
  ...(process.getuid?.() === 0 ? ["--user=root"] : []),
  "--character-set-server=utf8mb4",
  "--collation-server=utf8mb4_0900_ai_ci",
  "--innodb-redo-log-capacity=64M",
  "--innodb-doublewrite=OFF",
  "--innodb-flush-method=nosync",
  "--innodb-use-native-aio=OFF",
  "--performance-schema=OFF",
];

/** What a stock server lacks for a feed. */
const FEED_SETTINGS = ["--gtid-mode=ON", "--enforce-gtid-consistency=ON", "--binlog-row-metadata=FULL"];

/** Settings that a data directory must be made with. */
const NEEDED_TO_INITIALIZE = /^--lower-case-table-names=/;

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const address = server.address();
  await once(server.close(), "close");
  if (address === null || typeof address === "string") throw new Error("No free port on loopback.");
  return address.port;
}

/** A real MySQL on loopback, with a root account that has no password. It never outlives this process. */
export class ThrowawayMysql {
  readonly mysqld: string;
  readonly directory: string;
  readonly port: number;
  #process: ChildProcess | undefined;

  private constructor(mysqld: string, directory: string, port: number) {
    this.mysqld = mysqld;
    this.directory = directory;
    this.port = port;
    process.on("exit", this.#sweep);
  }

  /** Later flags override earlier ones, so `flags` can undo any of the settings here. */
  static async launch(mysqld: string, flags: readonly string[] = [], signal?: AbortSignal): Promise<ThrowawayMysql> {
    const template = await initializedDataDirectory(
      mysqld,
      flags.filter((flag) => NEEDED_TO_INITIALIZE.test(flag)),
      signal,
    );
    const server = new ThrowawayMysql(mysqld, await mkdtemp(join(tmpdir(), "tailrace-mysql-")), await freePort());
    try {
      await cp(template, join(server.directory, "data"), { recursive: true });
      await server.start(flags, signal);
      return server;
    } catch (error) {
      await server.destroy();
      throw error;
    }
  }

  get url(): string {
    return `mysql://root@127.0.0.1:${this.port}`;
  }

  async start(flags: readonly string[] = [], signal?: AbortSignal): Promise<void> {
    const log = join(this.directory, "error.log");
    const place = [
      `--datadir=${join(this.directory, "data")}`,
      `--socket=${join(this.directory, "socket")}`,
      `--tmpdir=${this.directory}`,
      `--log-error=${log}`,
      `--port=${this.port}`,
      "--bind-address=127.0.0.1",
      "--mysqlx=OFF",
    ];
    const child = spawn(this.mysqld, [...SMALL_AND_QUICK, ...place, ...FEED_SETTINGS, ...flags], { stdio: "ignore" });
    this.#process = child;
    for (const deadline = Date.now() + START_TIMEOUT_MS; isRunning(child) && Date.now() < deadline; await sleep(50)) {
      signal?.throwIfAborted();
      const connection = await createConnection({ socketPath: join(this.directory, "socket"), user: "root" }).catch(
        () => undefined,
      );
      if (connection !== undefined) return connection.end();
    }
    throw new Error(`MySQL did not start:\n${await readFile(log, "utf8")}`);
  }

  /** Ends the server and keeps its data. SIGTERM is a clean shutdown. */
  async stop(signal: NodeJS.Signals = "SIGKILL"): Promise<void> {
    this.#process?.kill(signal);
    await this.stopped();
  }

  async stopped(): Promise<void> {
    if (this.#process !== undefined && isRunning(this.#process)) await once(this.#process, "exit");
  }

  async destroy(): Promise<void> {
    await this.stop();
    process.off("exit", this.#sweep);
    await rm(this.directory, { recursive: true, force: true });
  }

  readonly #sweep = (): void => {
    this.#process?.kill("SIGKILL");
    rmSync(this.directory, { recursive: true, force: true, maxRetries: 3 });
  };
}

const isRunning = (child: ChildProcess): boolean => child.exitCode === null && child.signalCode === null;

/** Initialising takes seconds and copying does not, so it is done once for each build of the server. */
async function initializedDataDirectory(
  mysqld: string,
  settings: readonly string[],
  signal?: AbortSignal,
): Promise<string> {
  const build = createHash("sha256").update(`${mysqld} ${(await stat(mysqld)).mtimeMs}${settings.join()}`);
  const template = join(CACHE, `template-${build.digest("hex").slice(0, 12)}`);
  if (existsSync(template)) return template;
  await mkdir(CACHE, { recursive: true });
  const draft = await mkdtemp(`${template}-`);
  const flags = ["--initialize-insecure", "--innodb-redo-log-capacity=8M", `--datadir=${draft}`];
  try {
    await runProgram(mysqld, [...SMALL_AND_QUICK, ...settings, ...flags], signal);
    // Without this file each copy makes up a server UUID of its own.
    await rm(join(draft, "auto.cnf"));
    await rename(draft, template);
  } catch (error) {
    await rm(draft, { recursive: true, force: true });
    // Another process may have got there first.
    if (!existsSync(template)) throw error;
  }
  return template;
}
