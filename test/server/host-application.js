import { once } from "node:events";
import { startGateway } from "tailrace";

const [mysqlUrl, dataDir] = process.argv.slice(2);
const options = { mysqlUrl, dataDir, port: 0, logLevel: "silent" };
const gateway = await startGateway(options, { onHalt: ({ reason }) => console.log(reason) });

// The test mends the server, and then closes this input.
await once(process.stdin.resume(), "end");
await startGateway(options).catch(({ code }) => console.log(code));
const { id } = await gateway.ready().catch(({ halt }) => halt);
await gateway.resume({ haltId: "stale" }).catch(({ code }) => console.log(code));
console.log("resumed:", await gateway.resume({ haltId: id }));
await gateway.ready();
console.log("health:", (await fetch(`${gateway.url}/health`)).status);

await Promise.all([gateway.close(), gateway.close()]);
await gateway.ready().catch(({ message }) => console.log(message));
await (await startGateway(options)).close();
