import { readFileSync, statSync } from "node:fs";
import { parse } from "dotenv";
import { ConfigError } from "../model/errors.ts";

/** The variables in a file of `NAME=value` lines. */
export function readEnvFile(path: string): NodeJS.Dict<string> {
  // Node's own parser loses the variable that follows a line of spaces.
  const variables = parse(readText(path));
  if (!Object.keys(variables).some((name) => name.startsWith("TAILRACE_"))) {
    console.error(`tailrace: warning: --env-file ${path} sets no TAILRACE_* variable.`);
  }
  return variables;
}

function readText(path: string): string {
  try {
    // Node reads any --env-file itself, even one after the script's name. It sets nothing then, but it empties a pipe.
    if (!statSync(path).isFile()) throw new Error("It must be a regular file, and not a pipe.");
    return new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path));
  } catch (error) {
    throw new ConfigError("invalid_config", `--env-file ${path} cannot be read: ${Object(error).message}`);
  }
}
