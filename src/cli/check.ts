import { ConfigError } from "../model/errors.ts";
import { Interruption } from "../model/interruption.ts";
import { describeFinding } from "../mysql/requirements.ts";
import type { Finding } from "../mysql/requirements.ts";
import { configuredCapture, parseOptions } from "../server/config/config.ts";
import { configSchema } from "../server/config/schema.ts";
import { sourceAddress } from "../server/config/source-address.ts";
import { inspectSource } from "./check/inspect-source.ts";
import { numbered } from "./describe-state.ts";
import { CommandError, Exit } from "./exit-codes.ts";
import type { Given } from "./settings.ts";

export async function run(given: Given): Promise<number> {
  const settings = parseOptions(configSchema, given);
  if (settings.mysqlUrl === undefined && settings.followUrl !== undefined) {
    throw new ConfigError(
      "invalid_config",
      "An edge has no MySQL to check. Run `tailrace check` with its publisher's --mysql-url, or `tailrace status` to see how the edge is doing.",
    );
  }
  const address = sourceAddress(settings);
  const place = `${address.host}:${address.port}`;
  const capture = configuredCapture(settings);
  const { version, unmet, warnings } = await inspectSource(address, capture, settings.cascadeStoreSize).catch(
    (error: unknown) => {
      if (!(error instanceof Interruption)) throw error;
      throw new CommandError("unreachable", `${error.message} Is it listening at ${place}?`, Exit.UNREACHABLE);
    },
  );

  const server = `${version === undefined ? "MySQL" : `MySQL ${version}`} at ${place}`;
  console.log(`${server} is ${unmet.length > 0 ? "not " : ""}ready for a feed.`);
  list("Must be fixed", unmet);
  list("Warnings, which do not stop the feed", warnings);
  console.log(
    unmet.length > 0
      ? "\nApply one fix for each, as an administrator, and check again."
      : "\nRun `tailrace serve` with the same settings, or `tailrace resume` if it has halted.",
  );
  return unmet.length > 0 ? Exit.NOT_READY : Exit.OK;
}

function list(title: string, findings: readonly Finding[]): void {
  if (findings.length > 0) console.log(`\n${title}:\n\n${numbered(findings.map(describeFinding))}`);
}
