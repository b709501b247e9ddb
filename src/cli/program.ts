import { Command } from "commander";
import type { z } from "zod";
import { VERSION } from "../model/package.ts";
import { configSchema } from "../server/config/schema.ts";
import { Exit } from "./exit-codes.ts";
import { demoOptions, resumeOptions, statusOptions, tailOptions, tokenOptions } from "./options.ts";
import { gatherSettings, readEnvironment, refuseEmpty, settingFlags } from "./settings.ts";
import type { Given } from "./settings.ts";
import { refuseBadUsage, refuseFlagsAsValues } from "./usage.ts";

interface CommandSpec {
  readonly summary: string;
  readonly options: z.ZodObject;
  /** The flags that its help lists. By default all. */
  readonly listed?: RegExp;
  /** Settings that are refused when given empty, as by an unset shell variable, since unset allows more. */
  readonly limiting?: readonly string[];
  readonly examples: readonly string[];
  readonly notes: string;
  /** Loads the command's code, which no other command has to wait for. */
  readonly load: () => Promise<{ run(settings: Given): Promise<number> }>;
}

const REMOTE_EXITS = `Exit: ${Exit.OK} streaming, ${Exit.NOT_READY} starting, reconnecting or stalled, ${Exit.HALTED} halted, ${Exit.UNREACHABLE} unreachable, ${Exit.REFUSED} refused.`;

const COMMANDS: Record<string, CommandSpec> = {
  serve: {
    summary: "Run the gateway.",
    options: configSchema,
    examples: ["--mysql-url mysql://tailrace:password@127.0.0.1:3306 --capture 'shop.*'"],
    notes: `Every flag is also a variable: --mysql-url is TAILRACE_MYSQL_URL. The flag wins.
A halt does not end the process: see \`tailrace status\` and \`tailrace resume\`.`,
    load: () => import("./serve.ts"),
  },
  demo: {
    summary: "Run a throwaway MySQL, a small shop and the gateway.",
    options: demoOptions,
    examples: ["--port 9000"],
    notes: `It uses the mysqld that MYSQLD names, else MySQL 8 or later on PATH, else conda-forge's.
Ctrl-C stops it and removes its data.`,
    load: () => import("./demo.ts"),
  },
  check: {
    summary: "List what a MySQL server lacks for a feed, and how to fix it.",
    options: configSchema,
    listed: /^--(?:mysql-|capture|exclude)/,
    examples: ["--mysql-url mysql://tailrace:password@127.0.0.1:3306"],
    notes: `It takes every flag and variable of \`serve\`, and changes nothing on the server.
Exit: ${Exit.OK} ready (warnings aside), ${Exit.NOT_READY} something must be fixed, ${Exit.UNREACHABLE} unreachable.`,
    load: () => import("./check.ts"),
  },
  tail: {
    summary: "Follow a feed: readable on a terminal, JSON Lines in a pipe.",
    options: tailOptions,
    examples: [
      `--tables shop.orders --where '{"status":"paid"}'`,
      "--from snapshot --checkpoint-file position >> changes.jsonl",
    ],
    notes: `Exit: ${Exit.OK} stopped, ${Exit.HALTED} halted, ${Exit.UNREACHABLE} never reached, ${Exit.REFUSED} refused.`,
    load: () => import("./tail.ts"),
  },
  status: {
    summary: "Show a gateway's state, lag, log and subscribers.",
    options: statusOptions,
    examples: ["--url https://feed.example.com --json"],
    notes: REMOTE_EXITS,
    load: () => import("./status.ts"),
  },
  resume: {
    summary: "Clear a halt, and see whether the feed then streams.",
    options: resumeOptions,
    examples: ["", "--accept-gap"],
    notes: `A gateway that has credentials wants its admin token.\n${REMOTE_EXITS}`,
    load: () => import("./resume.ts"),
  },
  token: {
    summary: "Mint a token for some tables, columns and rows.",
    options: tokenOptions,
    limiting: ["where", "columns"],
    examples: [`--tables shop.orders --where '{"tenant":7}' --expires-in 15m`],
    notes: "The secret may be in TAILRACE_JWT_SECRET. Only the token goes to standard output.",
    load: () => import("./token.ts"),
  },
};

export const program = new Command("tailrace")
  .description("A MySQL change feed gateway: committed transactions over WebSocket, SSE and HTTP.")
  .version(VERSION)
  .addHelpText("after", "\nTry `tailrace demo`. For your own MySQL, begin with `tailrace check`.")
  .hook("preAction", (_program, command) => {
    refuseFlagsAsValues(command);
    readEnvironment();
  });

for (const [name, { summary, options, listed, limiting, examples, notes, load }] of Object.entries(COMMANDS)) {
  const command = program.command(name).description(summary);
  for (const flag of settingFlags(options)) command.addOption(flag.hideHelp(listed?.test(flag.flags) === false));
  const usage = examples.map((example) => `  tailrace ${name} ${example}`.trimEnd()).join("\n");
  command.addHelpText("after", `\nFor example:\n${usage}\n\n${notes}`).action(async (flags: Given) => {
    refuseEmpty(flags, limiting);
    process.exitCode = await (await load()).run(gatherSettings(options, flags));
  });
}
refuseBadUsage(program);
