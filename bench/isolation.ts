import { setTimeout as sleep } from "node:timers/promises";
import { SignJWT } from "jose";
import { COSTLY_FILTERS, request } from "../test/server/access/greedy-tenant.ts";
import type { Gateway } from "../test/support/gateway.ts";
import { repeat } from "./bench.ts";
import type { Bench } from "./bench.ts";
import { peakMegabytes } from "./memory.ts";
import { readMessages } from "./readers.ts";
import { ROUNDS, percentile, seconds } from "./scenario.ts";
import type { Scenario } from "./scenario.ts";

const SECRET = "a-signing-secret-of-32-characters";
const [WARM_UP, MEASURED, PAUSE_MS] = [200, 300, 5];

const mint = (claims: object) =>
  new SignJWT({ tables: ["*"], ...claims })
    .setProtectedHeader({ alg: "HS256" })
    .setExpirationTime("1h")
    .sign(Buffer.from(SECRET));

interface Hostility {
  path: string;
  parametersOf: (i: number) => object;
  reads: boolean;
}

const replaying = (filterOf: (i: number) => object): Hostility => ({
  path: "/v1/sse",
  parametersOf: (i) => ({ from: "earliest", ...filterOf(i) }),
  reads: true,
});

/** What one token does with each of its 100 seats. */
const HOSTILITIES: Record<string, Hostility> = {
  "unread 64 MB pages": {
    path: "/v1/changes",
    parametersOf: () => ({ from: "earliest", maxBytes: 64 << 20 }),
    reads: false,
  },
  snapshots: { path: "/v1/sse", parametersOf: () => ({ from: "snapshot", tables: "bench.orders" }), reads: true },
  ...Object.fromEntries(Object.entries(COSTLY_FILTERS).map(([name, of]) => [`replays with ${name}`, replaying(of)])),
};

/** The p99, in milliseconds, from just before an INSERT until its tenant has the message. */
async function bystanderP99(bench: Bench, { port }: Gateway, commits: number) {
  const token = await mint({ tables: ["bench.beats", "bench.finish"], where: { tenant: 0 } });
  let onChange = () => {};
  const reader = readMessages(`ws://127.0.0.1:${port}/v1/ws?token=${token}`, (message) => {
    if (message.includes('"table":"beats"')) onChange();
  });
  await reader.opened;
  await sleep(100);
  const delays: number[] = [];
  for (; delays.length < commits; await sleep(PAUSE_MS)) {
    const arrived = new Promise<void>((resolve) => (onChange = resolve));
    const insert = () => Promise.all([bench.mysql.sql("INSERT INTO beats (tenant) VALUES (0)"), arrived]);
    delays.push(1000 * (await seconds(insert)));
  }
  await Promise.all([bench.finish(), reader.finished]);
  return percentile(delays, 0.99);
}

/** The bystander's p99 and the gateway's peak memory: first alone, and then beside the hostile token. */
function measure(bench: Bench, start: string, { path, parametersOf, reads }: Hostility) {
  return bench.withGateway({ start, token: "reader", "jwt-secret": SECRET }, async (gateway) => {
    const observe = async () => [await bystanderP99(bench, gateway, MEASURED), peakMegabytes(gateway.pid)];
    await gateway.caughtUp(bench.mysql);
    await bystanderP99(bench, gateway, WARM_UP);
    const alone = await observe();
    const token = await mint({ sub: "hostile", snapshot: true });
    const requests = Array.from({ length: 100 }, (_, i) =>
      request(gateway.port, path, { token, ...parametersOf(i) }, { reads }),
    );
    const beside = await observe().finally(() => requests.forEach(({ close }) => close()));
    return [...alone, ...beside];
  });
}

export const isolation: Scenario = async function* (bench) {
  await bench.mysql.sql("CREATE TABLE IF NOT EXISTS beats (id INT AUTO_INCREMENT PRIMARY KEY, tenant INT)");
  const { start } = await bench.load(repeat(300, "CALL put(k * 1000, 1000)"));
  for (const [name, hostility] of Object.entries(HOSTILITIES)) {
    const rounds: number[][] = [];
    while (rounds.length < ROUNDS) rounds.push(await measure(bench, start, hostility));
    const [alone, memoryAlone, beside, memory] = rounds[0].map((_, i) =>
      percentile(
        rounds.map((round) => round[i]),
        0.5,
      ),
    );
    const against = { work: `Beside 100 ${name}`, peer: "the bystander alone" };
    yield { ...against, unit: "ms at p99", ours: beside, theirs: alone };
    yield { ...against, unit: "MB at peak", ours: memory, theirs: memoryAlone };
  }
};
