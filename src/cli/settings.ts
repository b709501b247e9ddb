import { Option } from "commander";
import type { Command } from "commander";
import { z } from "zod";
import { configSchema, flagOf, variableOf } from "../config/schema.ts";
import { ConfigError } from "../vocabulary/errors.ts";
import { unknownName } from "../vocabulary/nearest.ts";

/** Read by the commands that talk to a gateway. */
const CLIENT_VARIABLES = ["TAILRACE_URL"];

/** What Kubernetes injects for a Service whose name starts with "tailrace". */
const isInjected = (name: string, value: string): boolean =>
  /^TAILRACE_(?:\w+_)?(?:SERVICE_|PORT_)/.test(name) ||
  (name.endsWith("_PORT") && /^(?:tcp|udp|sctp):\/\//.test(value));

/** What a flag holds when it is left out, as a user would write it. */
export const defaultOf = (schema: z.ZodType): string | undefined =>
  schema instanceof z.ZodPrefault ? String(schema.def.defaultValue) : undefined;

/** Gives a command a flag for each setting. A list may be repeated; of anything else, the last stands. */
export function addSettingFlags(command: Command, shape: Record<string, z.ZodType> = configSchema.shape): Command {
  for (const [key, schema] of Object.entries(shape)) {
    const fallback = defaultOf(schema);
    const help = `${schema.description}${fallback === undefined ? "" : ` (default: ${fallback})`}`;
    const { data: unset } = schema.safeParse(undefined);
    if (typeof unset === "boolean") command.option(`${flagOf(key)} [true|false]`, help);
    else if (!Array.isArray(unset)) command.option(`${flagOf(key)} <value>`, help);
    else
      command.addOption(
        new Option(`${flagOf(key)} <list>`, help).argParser((item, items: string[] = []) => [...items, item]),
      );
  }
  return command;
}

/** The settings in the environment, overridden by those given as flags. Empty means unset. */
export function gatherSettings(flags: Record<string, unknown>, environment = process.env): Record<string, unknown> {
  const keys = new Map(Object.keys(configSchema.shape).map((key) => [variableOf(key), key]));
  const settings: Record<string, unknown> = {};
  for (const [name, value] of Object.entries(environment)) {
    if (!name.startsWith("TAILRACE_") || !value || isInjected(name, value) || CLIENT_VARIABLES.includes(name)) continue;
    const key = keys.get(name);
    if (key === undefined) throw new ConfigError("unknown_option", unknownName("variable", name, [...keys.keys()]));
    settings[key] = value;
  }
  for (const [key, value] of Object.entries(flags)) if (value !== "") settings[key] = value;
  return settings;
}
