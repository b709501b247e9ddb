import { parentPort, workerData } from "node:worker_threads";
import { VERSION } from "../../model/package.ts";
import type { Assignment, Report } from "./protocol.ts";

const SIGNS_OF_LIFE_PER_TIMEOUT = 4;

const assignment: Assignment = workerData;
// The host would write into its log what another release has encoded.
if (assignment.version !== VERSION) throw Object.assign(new Error("Another release is installed."), { code: VERSION });

// zstddec loads its WebAssembly through `fetch` if there is one, which would bring a whole HTTP client into this thread,
// and transfer a buffer, at the cost that `BlockSlots` describes.
Reflect.deleteProperty(globalThis, "fetch");
const { Connection } = await import("./connection.ts");

function send(report: Report): void {
  const transferred = report.type === "blocks" ? report.blocks.filter((block) => block instanceof ArrayBuffer) : [];
  parentPort?.postMessage(report, transferred);
}

send({ type: "alive" });
setInterval(() => send({ type: "alive" }), assignment.liveness.streamTimeoutMs / SIGNS_OF_LIFE_PER_TIMEOUT);
await new Connection(assignment, send).run();
