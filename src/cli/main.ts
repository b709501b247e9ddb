#!/usr/bin/env node
import { CommanderError } from "commander";
import { ConfigError } from "../model/errors.ts";
import { assertSupportedNode } from "../model/platform.ts";
import { CommandError, Exit } from "./exit-codes.ts";

try {
  assertSupportedNode();
  const { program } = await import("./program.ts");
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? Exit.OK : Exit.BAD_CONFIG;
  } else if (error instanceof ConfigError || error instanceof CommandError) {
    console.error(`tailrace: ${error.code}: ${error.message}`);
    process.exitCode = error instanceof CommandError ? error.exitCode : Exit.BAD_CONFIG;
  } else {
    throw error;
  }
}
