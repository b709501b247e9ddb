import { fork, spawn } from "node:child_process";
import { once } from "node:events";
import { dirname, join } from "node:path";
import type { Bench } from "../bench.ts";
import { seconds } from "../scenario.ts";

/** Starts one of the scripts here in a process of its own, and waits for its first message. */
export async function startPeer(script: string, ...args: (string | number)[]) {
  const child = fork(new URL(script, import.meta.url), args.map(String), { execArgv: [] });
  const stop = () => child.kill("SIGKILL");
  process.on("exit", stop);
  child.once("exit", () => process.off("exit", stop));
  const exited = once(child, "exit").then(([code]) => Promise.reject(new Error(`${script} exited with ${code}`)));
  const reply = async () => (await Promise.race([once(child, "message"), exited]))[0];
  return {
    port: (await reply()).port as number,
    /** Sends a message, and gives the answer. */
    ask(message: object) {
      child.send(message);
      return reply();
    },
    stop,
  };
}

/** The seconds that mysqlbinlog takes to read from a file to the end, over the network, into nothing. */
export function timeMysqlbinlog({ mysql }: Bench, file: string, ...flags: string[]) {
  const source = [
    "--read-from-remote-server",
    "--host=127.0.0.1",
    `--port=${mysql.port}`,
    "--user=root",
    "--ssl-mode=DISABLED",
  ];
  const program = join(dirname(mysql.server.mysqld), "mysqlbinlog");
  return seconds(async () => {
    const child = spawn(program, ["--no-defaults", ...source, "--to-last-log", ...flags, file], {
      stdio: ["ignore", "ignore", "inherit"],
    });
    const [code] = await once(child, "exit");
    if (code !== 0) throw new Error(`mysqlbinlog exited with ${code}`);
  });
}

/** The seconds that zongji takes to turn everything after a GTID set into JSON, and how many rows it saw. */
export async function timeZongji({ mysql }: Bench, start: string) {
  const peer = await startPeer("zongji.js", mysql.port);
  let rows = 0;
  const taken = await seconds(async () => ({ rows } = await peer.ask({ start }))).finally(peer.stop);
  return { seconds: taken, rows };
}
