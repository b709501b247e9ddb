#!/usr/bin/env node
import { Command, CommanderError } from "commander";
import { ConfigError } from "../vocabulary/errors.ts";
import { addSettingFlags } from "./settings.ts";

const EX_CONFIG = 78;

const program = new Command("tailrace").description("A MySQL change feed gateway.").exitOverride();

addSettingFlags(program.command("serve").description("Run the gateway.")).action(
  async (flags: Record<string, unknown>) => {
    const { serve } = await import("./serve.ts");
    await serve(flags);
  },
);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof ConfigError) console.error(`tailrace: ${error.code}: ${error.message}`);
  else if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : EX_CONFIG;
}
