import { Option } from "commander";
import type { Command } from "commander";
import type { TailFlags } from "./tail-feed.ts";

const FILTERS = ["from", "tables", "ops", "columns", "where", "checkpointFile"];

const list = (flags: string, help: string): Option =>
  new Option(flags, help).argParser((item, items?: string) => (items === undefined ? item : `${items},${item}`));

export function addTailCommand(program: Command): void {
  program
    .command("tail")
    .description("Follow a feed: readable on a terminal, JSON Lines in a pipe.")
    .addOption(new Option("--url <url>", "The gateway (default: http://127.0.0.1:8787)").env("TAILRACE_URL"))
    .addOption(new Option("--token <token>", "A read token or a JWT").env("TAILRACE_TOKEN"))
    .option("--from <position>", "now, earliest, snapshot, or a checkpoint (default: now)")
    .addOption(list("--tables <list>", "Table patterns, such as shop.orders,shop.item_*"))
    .addOption(list("--ops <list>", "Row operations to keep: insert,update,delete"))
    .addOption(list("--columns <list>", "Columns to keep; key columns always stay"))
    .option("--where <json>", 'Rows to keep, such as {"tenant":7,"status":["paid","shipped"]}')
    .addOption(
      new Option("--consumer <name>", "Show what a named consumer has yet to take, without moving it").conflicts(
        FILTERS,
      ),
    )
    .option("--checkpoint-file <path>", "Keeps the position of the output; once it exists, it beats --from")
    .addOption(new Option("--format <format>", "(default: text on a terminal, else json)").choices(["text", "json"]))
    .option("--until-up-to-date", "Exit once everything so far has been printed")
    .action(async (flags: TailFlags) => {
      const { tailFeed } = await import("./tail-feed.ts");
      await tailFeed(flags);
    });
}
