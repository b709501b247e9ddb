import type { Command, CommanderError } from "commander";
import { ConfigError } from "../model/errors.ts";
import { unknownName } from "../model/nearest.ts";

const flagsOf = (command: Command): string[] => [...command.options.flatMap(({ long }) => long ?? []), "--help"];

/** Has a command and all below it throw a `ConfigError` for a wrong command line. */
export function refuseBadUsage(command: Command): void {
  command.configureOutput({ outputError: () => {} }).exitOverride((error) => {
    throw error.exitCode === 0 || error.code === "commander.help" ? error : reword(error, command);
  });
  command.commands.forEach(refuseBadUsage);
}

/** Commander quotes the whole word that it did not know, and `--pasword=secret` or `-psecret` is one word. */
function reword({ code, message }: CommanderError, command: Command): ConfigError {
  const name = /'(-[^-]|[\w-]*)/.exec(message)?.[1] ?? "";
  switch (code) {
    case "commander.unknownOption":
      return new ConfigError(
        "unknown_option",
        command.commands.some((below) => flagsOf(below).includes(name))
          ? `${name} goes after the command, as in \`tailrace COMMAND ${name}\`.`
          : unknownName("flag", name, flagsOf(command)),
      );
    case "commander.unknownCommand": {
      const commands = command.commands.map((known) => known.name());
      return new ConfigError("unknown_command", unknownName("command", name, commands));
    }
    case "commander.excessArguments":
      return new ConfigError(
        "invalid_config",
        `A value has no flag before it. Quote one that holds a space or a *, and see \`tailrace ${command.name()} --help\`.`,
      );
    default:
      return new ConfigError("invalid_config", message.replace(/^error: /, ""));
  }
}

/** With `--token $UNSET --allow-anonymous`, the second flag would become the token. */
export function refuseFlagsAsValues(command: Command): void {
  const flags = flagsOf(command);
  for (const option of command.options) {
    const values: unknown[] = [command.getOptionValue(option.attributeName())].flat();
    if (values.some((value) => typeof value === "string" && flags.includes(value.replace(/=.*/s, "")))) {
      throw new ConfigError("invalid_config", `${option.long} needs a value, and is followed by another flag.`);
    }
  }
}
