import { spawn } from "node:child_process";
import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { jetstreamManager } from "@nats-io/jetstream";
import { connect } from "@nats-io/transport-node";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { until } from "./gateway.ts";
import { findProgram } from "./programs.ts";

export type Nats = Awaited<ReturnType<typeof startNats>>;

/** A real server with JetStream, on loopback. `config` is added to its configuration file. */
export async function startNats(config = "", jetstream = "") {
  const [port, directory] = [await freePort(), mkdtempSync(join(tmpdir(), "tailrace-nats-"))];
  const file = join(directory, "nats.conf");
  const name = `n${port}`;
  const configure = (added: string) =>
    writeFileSync(
      file,
      `server_name: ${name}\nlisten: "127.0.0.1:${port}"\njetstream { store_dir: "${directory}"\n${jetstream} }\n${added}`,
    );
  configure(config);
  let child: ChildProcess;
  const sweep = () => {
    child.kill("SIGKILL");
    rmSync(directory, { recursive: true, force: true, maxRetries: 3 });
  };
  process.on("exit", sweep);

  const nats = {
    name,
    port,
    url: `nats://127.0.0.1:${port}`,
    async start() {
      let output = "";
      child = spawn(findProgram("nats-server"), ["-c", file], { stdio: ["ignore", "ignore", "pipe"] });
      child.stderr!.on("data", (text) => (output += text));
      await until(() => {
        if (child.exitCode !== null) throw new Error(`nats-server exited: ${output}`);
        return output.includes("Server is ready");
      }, "NATS to start");
    },
    get pid(): number {
      return child.pid!;
    },
    /** With another `config`, and no restart. */
    reload(changed: string) {
      configure(changed);
      child.kill("SIGHUP");
    },
    async kill() {
      if (child.kill("SIGKILL")) await once(child, "close");
    },
    async destroy() {
      await nats.kill();
      process.off("exit", sweep);
      sweep();
    },
  };
  await nats.start();
  return nats;
}

export async function startNatsCluster() {
  const ports = [await freePort(), await freePort(), await freePort()];
  const routes = ports.map((port) => `"nats://127.0.0.1:${port}"`).join(", ");
  const nodes: Nats[] = [];
  for (const port of ports)
    nodes.push(await startNats(`cluster { name: test, listen: "127.0.0.1:${port}", routes: [${routes}] }`));
  return nodes;
}

/** A stock client, with the JetStream API. */
export async function connectNats(...nodes: Nats[]) {
  const servers = nodes.map(({ url }) => url);
  const connection = await connect({ servers, maxReconnectAttempts: -1, reconnectTimeWait: 100 });
  const api = await jetstreamManager(connection, { checkAPI: false });
  return { connection, api, streams: api.streams, close: () => connection.close() };
}
