import type { Command } from "commander";
import { Exit } from "./exit-codes.ts";
import { gatherSettings, settingFlags } from "./settings.ts";
import type { Given } from "./settings.ts";
import { tailOptions } from "./tail-options.ts";

const NOTES = `
For example:
  tailrace tail --tables shop.orders --where '{"status":"paid"}'
  tailrace tail --from snapshot --checkpoint-file position >> changes.jsonl

Exit: ${Exit.OK} stopped, ${Exit.HALTED} halted, ${Exit.UNREACHABLE} never reached, ${Exit.REFUSED} refused.`;

export function addTailCommand(program: Command): void {
  const command = program.command("tail").description("Follow a feed: readable on a terminal, JSON Lines in a pipe.");
  for (const flag of settingFlags(tailOptions)) command.addOption(flag);
  command.addHelpText("after", NOTES).action(async (flags: Given) => {
    const { run } = await import("./tail-feed.ts");
    process.exitCode = await run(gatherSettings(tailOptions, flags));
  });
}
