import { parentPort, workerData } from "node:worker_threads";
import { Connection } from "./connection.ts";

await new Connection(workerData, (report) => {
  parentPort?.postMessage(report, report.type === "blocks" ? report.blocks : []);
}).run();
