import { readFileSync, statSync } from "node:fs";
import { parse } from "dotenv";
import { ConfigError } from "../model/errors.ts";

/** The variables in a file of `NAME=value` lines. */
export function readEnvFile(path: string): NodeJS.Dict<string> {
  try {
    // Node reads any --env-file itself, even one after the script's name. It sets nothing then, but it empties a pipe.
    if (!statSync(path).isFile()) throw new Error("It must be a regular file, and not a pipe.");
    // Node's own parser loses the variable that follows a line of spaces.
    return parse(new TextDecoder("utf-8", { fatal: true }).decode(readFileSync(path)));
  } catch (error) {
    throw new ConfigError("invalid_config", `--env-file ${path} cannot be read: ${Object(error).message}`);
  }
}
