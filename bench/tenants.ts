// Serves many tenants at once, each with a token of its own, while a tenth stall. Checks that each gets exactly its rows,
// and reports the gateway's resident memory. Linux only. Usage: npm run build && npx tsx bench/tenants.ts [subscribers]
import { serveTenants } from "../test/server/access/tenant-crowd.ts";
import { residentKilobytes } from "./memory.ts";

const subscribers = Number(process.argv[2] ?? 10_000);

const { rows, wrong, memory } = await serveTenants(subscribers, residentKilobytes);
console.table({
  subscribers,
  rows,
  "subscribers with wrong rows": wrong.length,
  "MB with no subscriber": Math.round(memory.empty / 1000),
  "MB with all idle": Math.round(memory.idle / 1000),
  "KB per idle subscriber": Math.round((memory.idle - memory.empty) / subscribers),
  "MB after the writes, a tenth stalled": Math.round(memory.stalled / 1000),
});
if (wrong.length > 0) process.exitCode = 1;
