import { parseOptions } from "../server/config/config.ts";
import { describeHalt, describeStatus } from "./describe-state.ts";
import { statusOptions } from "./options.ts";
import { EXIT_BY_STATE, RemoteGateway } from "./remote-gateway.ts";
import type { Given } from "./settings.ts";

export async function run(settings: Given): Promise<number> {
  const options = parseOptions(statusOptions, settings);
  const status = await new RemoteGateway(options).state();
  if (options.json) console.log(JSON.stringify(status, undefined, 2));
  else console.log(describeStatus(status) + (status.halt ? `\n\n${describeHalt(status.halt)}` : ""));
  return EXIT_BY_STATE[status.state];
}
