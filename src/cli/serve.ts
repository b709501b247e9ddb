import { once } from "node:events";
import { setFlagsFromString } from "node:v8";
import { startGateway } from "../server/gateway.ts";
import { describeHalt } from "./describe-state.ts";
import { Exit } from "./exit-codes.ts";
import { createLogger, stopSignal } from "./foreground.ts";
import type { Given } from "./settings.ts";

export async function run(settings: Given): Promise<number> {
  // Once many objects from one line of code have outlived a collection, V8 makes the rest in its old generation. After
  // one backlog, messages would be made there, and keep the log's bytes until a full collection: one for every 50 MB sent.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // V8 counts new buffers against the heap's limit. After a quiet spell it sets that limit so low that every 24 MB of them
  // costs a full collection, which holds up every subscriber. This is the factor that it chooses for a busy process.
  setFlagsFromString("--heap-growing-percent=300");
  const stopping = once(stopSignal("SIGTERM", "SIGINT"), "abort");
  const gateway = await startGateway(settings, {
    logger: await createLogger(),
    // The log has the same list, but as JSON, from which nobody can paste SQL.
    onHalt: (halt) => {
      if ("unmet" in halt.details) console.error(`\n${describeHalt(halt)}\n`);
    },
  });
  await stopping;
  await gateway.close();
  return Exit.OK;
}
