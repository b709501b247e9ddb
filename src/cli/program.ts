import { Command } from "commander";
import type { z } from "zod";
import { VERSION } from "../model/package.ts";
import { configSchema } from "../server/config/schema.ts";
import { consumerOptions } from "./consumer-options.ts";
import { Exit } from "./exit-codes.ts";
import { demoOptions, remoteSchema, resumeOptions, statusOptions, tailOptions, tokenOptions } from "./options.ts";
import { envFileFlag, gatherSettings, refuseEmpty, settingFlags } from "./settings.ts";
import type { Given } from "./settings.ts";
import { refuseBadUsage, refuseFlagsAsValues } from "./usage.ts";

interface CommandSpec {
  readonly summary: string;
  readonly options: z.ZodObject;
  /** What its help calls the words that follow it, if it takes any. */
  readonly words?: string;
  /** The flags that its help lists. By default all. */
  readonly listed?: RegExp;
  /** Settings that are refused when given empty, as by an unset shell variable, since unset allows more. */
  readonly limiting?: readonly string[];
  readonly examples: readonly string[];
  readonly notes: string;
  /** Loads the command's code, which no other command has to wait for. */
  readonly load: () => Promise<{ run(settings: Given, words: readonly string[]): Promise<number> }>;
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
    listed: /^--(?:mysql-|capture|exclude|cascade)/,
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
  consumers: {
    summary: "List, create, seek and delete named consumers, and see to their dead letters.",
    options: consumerOptions,
    words: "[action...]",
    limiting: ["tables", "where", "columns", "webhook", "webhookSecret"],
    examples: ["", "create billing --tables shop.orders --max-attempts 5", "dead-letters billing", "retry billing 1"],
    notes: `Actions:
  list                 The default
  create NAME          With the settings that the flags give
  update NAME          Replaces all its settings, and keeps its position
  seek NAME FROM       To now, earliest, snapshot, a checkpoint or a time
  delete NAME
  dead-letters NAME    With --json, their messages too
  retry NAME ID        Delivers a dead letter again
  discard NAME ID

All but list and dead-letters want the admin token, if the gateway has credentials.
Exit: ${Exit.OK} done, ${Exit.UNREACHABLE} unreachable, ${Exit.REFUSED} refused.`,
    load: () => import("./consumers.ts"),
  },
  types: {
    summary: "Print the captured tables' rows as TypeScript types, for tailrace/client.",
    options: remoteSchema,
    examples: ["> tables.ts"],
    notes: `With a scoped token it prints only that token's tables and columns.
Exit: ${Exit.OK} printed, ${Exit.UNREACHABLE} unreachable, ${Exit.REFUSED} refused.`,
    load: () => import("./types.ts"),
  },
  token: {
    summary: "Mint a token for some tables, columns and rows, or for a named consumer.",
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
  .hook("preAction", (_program, command) => refuseFlagsAsValues(command));

for (const [name, { summary, options, words, listed, limiting, examples, notes, load }] of Object.entries(COMMANDS)) {
  const command = program.command(name).description(summary);
  if (words) command.argument(words);
  for (const flag of settingFlags(options)) command.addOption(flag.hideHelp(listed?.test(flag.flags) === false));
  command.addOption(envFileFlag());
  const usage = examples.map((example) => `  tailrace ${name} ${example}`.trimEnd()).join("\n");
  command.addHelpText("after", `\nFor example:\n${usage}\n\n${notes}`).action(async () => {
    const flags: Given = command.opts();
    refuseEmpty(flags, limiting);
    const settings = gatherSettings(options, flags);
    process.exitCode = await (await load()).run(settings, command.args);
  });
}
refuseBadUsage(program);
