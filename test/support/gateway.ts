import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { fileURLToPath } from "node:url";
import { freePort } from "../../src/cli/demo/throwaway-mysql.ts";
import { GtidSet } from "../../src/model/gtid/gtid-set.ts";

export const CLI = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));

const leftovers = new Set<() => void>();
process.on("exit", () => leftovers.forEach((sweep) => sweep()));

/** Polls until `probe` gives something truthy, and gives that. */
export async function until<T>(probe: () => T | Promise<T>, what = String(probe), timeoutMs = 45_000) {
  for (const deadline = Date.now() + timeoutMs; Date.now() < deadline; await sleep(15)) {
    const found = await probe();
    if (found) return found;
  }
  throw new Error(`Timed out waiting for ${what}`);
}

export const toQuery = (parameters: object) =>
  new URLSearchParams(
    Object.entries(parameters)
      .filter(([, value]) => value !== undefined)
      .map(([name, value]) => [
        name,
        name === "where" && typeof value !== "string" ? JSON.stringify(value) : String(value),
      ]),
  ).toString();

export type Gateway = Awaited<ReturnType<typeof launchGateway>>;

interface Launch {
  env?: Record<string, string>;
  /** A command that runs the rest of the line, such as `prlimit`. */
  wrapper?: string[];
  dataDir?: string;
}

/** Runs the built command as its own process, with flags named as in `{ "mysql-url": … }`. Resolves once it listens. */
export async function launchGateway(flags: Record<string, unknown>, launch: Launch = {}) {
  const port = await freePort();
  const dataDir = launch.dataDir ?? mkdtempSync(join(tmpdir(), "tailrace-data-"));
  const url = `http://127.0.0.1:${port}`;
  let child;
  const sweep = () => {
    child?.kill("SIGKILL");
    if (!launch.dataDir) rmSync(dataDir, { recursive: true, force: true, maxRetries: 3 });
  };
  leftovers.add(sweep);

  const gateway = {
    url,
    port,
    dataDir,
    /** Everything that it has printed. */
    output: "",
    get pid(): number {
      return child.pid;
    },

    /** Starts it again on the same port and directory. Changed flags stay changed. */
    async start(changed: Record<string, unknown> = {}, { env, wrapper = [] } = launch) {
      flags = { ...flags, ...changed };
      const given = Object.entries({ port, "data-dir": dataDir, ...flags }).filter(([, value]) => value !== undefined);
      const [command, ...args] = [
        ...wrapper,
        process.execPath,
        CLI,
        "serve",
        ...given.map(([name, value]) => `--${name}=${String(value)}`),
      ];
      child = spawn(command, args, { env: { ...process.env, ...env }, stdio: ["ignore", "pipe", "pipe"] });
      for (const pipe of [child.stdout, child.stderr]) pipe.on("data", (text) => (gateway.output += text));
      await until(() => {
        if (child.exitCode !== null) throw new Error(`The gateway exited with ${child.exitCode}: ${gateway.output}`);
        return fetch(`${url}/livez`).then(
          (response) => response.text(),
          () => false,
        );
      }, "the gateway to listen");
    },

    /** Gives the exit code. */
    async stop(signal: NodeJS.Signals = "SIGTERM") {
      if (child.exitCode === null && child.signalCode === null)
        await Promise.all([once(child, "close"), child.kill(signal)]);
      return child.exitCode;
    },

    async destroy() {
      await gateway.stop("SIGKILL");
      leftovers.delete(sweep);
      sweep();
    },

    /** With the gateway's strongest token, unless `token` names another or is null. */
    async request(method: string, path: string, { body, token = flags["admin-token"] ?? flags.token }: any = {}) {
      const headers = token ? { authorization: `Bearer ${String(token).split(",")[0]}` } : undefined;
      const response = await fetch(url + path, { method, headers, ...(body && { body: JSON.stringify(body) }) });
      const text = await response.text();
      const isJson = response.headers.get("content-type")?.includes("json");
      return { status: response.status, headers: response.headers, text, body: isJson ? JSON.parse(text) : undefined };
    },
    get: async (path: string) => (await gateway.request("GET", path)).body,
    page: (parameters: object) => gateway.request("GET", `/v1/changes?${toQuery(parameters)}`),
    resume: (body = {}) => gateway.request("POST", "/halt/resume", { body }),

    /** Waits for a status that `accept` takes. A halt on the way fails at once. */
    reaches: (accept: (status: any) => boolean) =>
      until(
        async () => {
          const status = await gateway.get("/v1/status");
          if (accept(status)) return status;
          if (status.state === "halted") throw new Error(`Halted: ${JSON.stringify(await gateway.get("/halt"))}`);
          return undefined;
        },
        `a status where ${String(accept)}`,
      ),
    streaming: () => gateway.reaches(({ state }) => state === "streaming"),
    /** Waits until the log holds all that the server has now. */
    async caughtUp(mysql: { executed(): Promise<string> }) {
      const executed = GtidSet.parse(await mysql.executed());
      return gateway.reaches(({ gtidSet }) => gtidSet !== null && GtidSet.parse(gtidSet).contains(executed));
    },
    /** Waits for a halt, and gives its record. */
    async halted() {
      await gateway.reaches(({ state }) => state === "halted");
      return gateway.get("/halt");
    },

    /** Pages from a position to the end of the log. A refusal comes as the last message. */
    async drain(parameters: object) {
      const messages: any[] = [];
      for (let from = (parameters as any).from ?? "earliest"; ;) {
        const { status, body } = await gateway.page({ ...parameters, from });
        if (status !== 200) return { messages: [...messages, body], checkpoint: from };
        for (const message of body.messages) messages.push(message);
        if (body.checkpoint === from || messages.at(-1)?.type === "halted")
          return { messages, checkpoint: body.checkpoint };
        from = body.checkpoint;
      }
    },
  };
  await gateway.start();
  return gateway;
}

/** A gateway that is streaming from the server. */
export async function startGateway(mysql: { url: string }, flags: Record<string, unknown> = {}, launch: Launch = {}) {
  const gateway = await launchGateway({ "mysql-url": mysql.url, ...flags }, launch);
  await gateway.streaming().catch(async (error) => {
    await gateway.destroy();
    throw error;
  });
  return gateway;
}

export const changesOf = (messages: any[]): any[] => messages.flatMap((message) => message.changes ?? []);
