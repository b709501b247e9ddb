import { Option } from "commander";
import { z } from "zod";
import { ConfigError } from "../model/errors.ts";
import { unknownName } from "../model/nearest.ts";
import { configSchema, flagOf, variableOf } from "../server/config/schema.ts";
import { readEnvFile } from "./env-file.ts";

/** Settings as they were typed, not yet parsed. */
export type Given = Record<string, unknown>;

/** Read from the environment by the commands that talk to a gateway. */
const CLIENT_KEYS = ["url"];

/** What Kubernetes injects for a Service whose name starts with "tailrace". */
const isInjected = (name: string, value: string): boolean =>
  /^TAILRACE_(?:\w+_)?(?:SERVICE_|PORT_)/.test(name) ||
  (name.endsWith("_PORT") && /^(?:tcp|udp|sctp):\/\//.test(value));

/** What a flag holds when it is left out, as a user would write it. */
export const defaultOf = (schema: z.ZodType): string | undefined =>
  schema instanceof z.ZodPrefault ? String(schema.def.defaultValue) : undefined;

const append = (item: string, items: string[] = []): string[] => [...items, item];

/** A flag for each setting. A list may be repeated; of anything else, the last stands. */
export function settingFlags({ shape }: z.ZodObject): Option[] {
  return Object.entries<z.ZodType>(shape).map(([key, schema]) => {
    const fallback = defaultOf(schema);
    const help = `${schema.description}${fallback === undefined ? "" : ` (default: ${fallback})`}`;
    const { data: unset } = schema.safeParse(undefined);
    if (typeof unset === "boolean") return new Option(`${flagOf(key)} [true|false]`, help);
    if (!Array.isArray(unset)) return new Option(`${flagOf(key)} <value>`, help);
    return new Option(`${flagOf(key)} <list>`, help).argParser(append);
  });
}

export const envFileFlag = (): Option =>
  new Option("--env-file <path>", "A file of TAILRACE_* variables. The environment and flags beat it.").argParser(
    append,
  );

const VARIABLES = new Map([...Object.keys(configSchema.shape), ...CLIENT_KEYS].map((key) => [variableOf(key), key]));

/** The `TAILRACE_*` variables, by the keys of their settings. */
function settingsIn(variables: NodeJS.Dict<string>): Given {
  const settings: Given = {};
  for (const [name, value] of Object.entries(variables)) {
    if (!name.startsWith("TAILRACE_") || !value || isInjected(name, value)) continue;
    const key = VARIABLES.get(name);
    if (key === undefined)
      throw new ConfigError("unknown_option", unknownName("variable", name, [...VARIABLES.keys()]));
    settings[key] = value;
  }
  return settings;
}

export function refuseEmpty(flags: Given, keys: readonly string[] = []): void {
  const key = keys.find((one) => [flags[one]].flat().some((item) => typeof item === "string" && /^[\s,]*$/.test(item)));
  if (key !== undefined)
    throw new ConfigError("invalid_config", `${flagOf(key)} is empty. For no limit, leave it out.`);
}

/** A command's settings from each --env-file, then the environment, then its flags: the last stands. Empty means unset. */
export function gatherSettings({ shape }: z.ZodObject, flags: Given): Given {
  const files = z.array(z.string()).default([]).parse(flags.envFile).map(readEnvFile);
  const given = [...[...files, process.env].map(settingsIn), flags].flatMap((settings) => Object.entries(settings));
  return Object.fromEntries(given.filter(([key, value]) => key in shape && [value].flat().some((item) => item !== "")));
}
