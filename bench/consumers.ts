import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { drain, subscribe } from "../dist/src/client/index.js";
import { CLI } from "../test/support/gateway.ts";
import type { Gateway } from "../test/support/gateway.ts";
import { startNats } from "../test/support/nats.ts";
import { FINISH, repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { readMessages } from "./readers.ts";
import { medians, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

let consumers = 0;

async function newConsumer(gateway: Gateway, settings = {}) {
  const name = `bench-${++consumers}`;
  const { status, text } = await gateway.request("PUT", `/v1/consumers/${name}`, {
    body: { from: "earliest", ...settings },
  });
  if (status >= 300) throw new Error(text);
  return name;
}

/** Each reads the whole log. All but `tail` parse every message. */
const WAYS: Record<string, (gateway: Gateway) => Promise<unknown>> = {
  "`subscribe`": async ({ url }) => {
    for await (const { changes } of subscribe({ url, from: "earliest" })) if (changes?.[0].table === "finish") return;
  },
  "`drain`": async (gateway) => drain({ url: gateway.url, consumer: await newConsumer(gateway) }, () => {}),
  webhook: async (gateway) => {
    const server = createServer(async (request, response) => {
      const { messages } = JSON.parse(String(await buffer(request)));
      response.end();
      if (messages.at(-1).changes[0].table === "finish") server.emit("finished");
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const webhook = {
      url: `http://127.0.0.1:${server.address().port}`,
      secret: `whsec_${btoa("a secret of enough bytes to sign")}`,
    };
    await Promise.all([once(server, "finished"), newConsumer(gateway, { webhook })]);
    server.close();
  },
  "`tailrace tail`": async ({ url }) => {
    const tail = spawn(process.execPath, [CLI, "tail", "--url", url, "--from", "earliest"], {
      stdio: ["ignore", "pipe", "inherit"],
    });
    for await (const chunk of tail.stdout) if (chunk.subarray(-1024).includes(FINISH)) return tail.kill();
    throw new Error("tail ended early.");
  },
};

/** The seconds that a stock client takes to parse the whole log, and then those of each way. */
const timeWays = (gateway: Gateway, ways: string[]) =>
  medians(
    () =>
      seconds(
        () => readMessages(`${gateway.url}/v1/ws?from=earliest`, (message) => JSON.parse(String(message))).finished,
      ),
    ...ways.map((way) => () => seconds(() => WAYS[way](gateway))),
  );

/** A gateway that publishes keeps its consumers in JetStream. The clock starts once it has nothing left to publish. */
async function timeWaysInJetStream(bench: Bench, start: string, ways: string[]) {
  const nats = await startNats();
  const time = async (gateway: Gateway) => {
    await gateway.reaches(({ checkpoint, publisher }) => publisher.checkpoint === checkpoint);
    return timeWays(gateway, ways);
  };
  return bench.withFilledGateway(start, time, { "publish-url": nats.url }).finally(() => nats.destroy());
}

export const consumerPaths: Scenario = async function* (bench) {
  for (const [size, transactions, rows] of [
    ["1,000-row", 500, 1000],
    ["1-row", 200_000, 1],
  ] as const) {
    const { start } = await bench.load(repeat(transactions, `CALL put(k * ${rows}, ${rows})`));
    const total = transactions * rows;
    const results = (ways: string[], where: string, [plain, ...taken]: number[]) =>
      ways.map((way, i) => ({
        work: `${size} transactions, ${way}${where}`,
        unit: "rows/s",
        ours: total / taken[i],
        peer: "`ws` and JSON.parse",
        theirs: total / plain,
      }));
    const [all, named] = [Object.keys(WAYS), ["`drain`", "webhook"]];
    yield* results(all, "", await bench.withFilledGateway(start, (gateway) => timeWays(gateway, all)));
    yield* results(named, ", in JetStream", await timeWaysInJetStream(bench, start, named));
  }
};
