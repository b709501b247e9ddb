// Records what a release stores and gives out: `npx tsx record.ts <its dist/src/cli/main.js> <file.json.br>`.
import { once } from "node:events";
import { readFileSync, readdirSync, statSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { brotliCompressSync } from "node:zlib";
import { startGateway, until } from "../../support/gateway.ts";
import { startMysql } from "../../support/mysql.ts";
import { connectNats, startNats } from "../../support/nats.ts";
import { SECRET, SNAPSHOTS, UNREADABLE, commitAs, writeHistory } from "./history.ts";

const [command, target] = process.argv.slice(2);
const [mysql, nats] = await Promise.all([startMysql(), startNats()]);
const client = await connectNats(nats);
await writeHistory(mysql);

const flags = { start: "earliest", capture: "shop.*", "publish-url": nats.url, "nats-max-bytes": "64MB" };
const wrapper = ["sh", "-c", 'node=$1; shift 2; exec "$node" "$0" "$@"', command];
const gateway = await startGateway(mysql, flags, { wrapper });
const { checkpoint } = await gateway.caughtUp(mysql);
await gateway.reaches(({ publisher }) => publisher.checkpoint === checkpoint);
const { messages } = await gateway.drain({ from: "earliest" });

const snapshots = [];
for (const filter of SNAPSHOTS) {
  const { messages: all } = await gateway.drain({ ...filter, from: "snapshot" });
  snapshots.push(all.map((one) => ({ checkpoint: one.checkpoint, ids: one.changes.map(({ key }) => key.id) })));
}

const settings = { from: "earliest", tables: ["shop.orders"], where: { tenant: 7 } };
await gateway.request("PUT", "/v1/consumers/billing", { body: { ...settings, leaseMs: 86_400_000 } });
const { body: leased } = await gateway.page({ consumer: "billing", limit: 3 });

let post;
const endpoint = createServer(async (request, response) => {
  post = { id: request.headers["webhook-id"], body: await text(request) };
  response.writeHead(500).end();
}).listen(0, "127.0.0.1");
await once(endpoint, "listening");
const webhook = { url: `http://127.0.0.1:${(endpoint.address() as any).port}/`, secret: SECRET };
await gateway.request("PUT", "/v1/consumers/mailer", { body: { ...settings, webhook } });
await until(() => post);
await gateway.stop("SIGKILL");

const readFiles = () =>
  Object.fromEntries(
    readdirSync(gateway.dataDir, { recursive: true, encoding: "utf8" })
      .filter((path) => statSync(join(gateway.dataDir, path)).isFile())
      .map((path) => [path, readFileSync(join(gateway.dataDir, path), "latin1")]),
  );
const running = readFiles();

const { config, state } = await client.streams.info("tailrace");
const stream = { config, messages: [] as object[] };
for (let seq = 1; seq <= state.last_seq; seq++) {
  const { subject, header, data } = (await client.streams.getMessage("tailrace", { seq }))!;
  const headers = Object.fromEntries(header.keys().map((name) => [name, header.get(name)]));
  stream.messages.push({ subject, headers, data: Buffer.from(data).toString("latin1") });
}

await commitAs(mysql, 8, UNREADABLE);
await gateway.start();
const halt = await gateway.halted();
await gateway.stop();

const recorded = { running, halted: readFiles(), halt, messages, snapshots, leased, post, stream };
writeFileSync(target, brotliCompressSync(JSON.stringify(recorded)));
endpoint.close();
await Promise.all([gateway.destroy(), client.close(), nats.destroy(), mysql.destroy()]);
