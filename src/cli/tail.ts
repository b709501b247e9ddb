import type { Retry } from "../client/connection.ts";
import { HaltedError, TailraceError } from "../client/errors.ts";
import { subscribeInBatches } from "../client/subscribe.ts";
import { filterSpecSchema } from "../feed/filters/filter-spec.ts";
import { ConfigError } from "../model/errors.ts";
import { TYPE_AND_CHECKPOINT } from "../model/layout/outgoing.ts";
import type { Message } from "../model/messages.ts";
import { parseOptions } from "../server/config/config.ts";
import { CheckpointFile } from "./checkpoint-file.ts";
import { CommandError, Exit } from "./exit-codes.ts";
import { stopSignal } from "./foreground.ts";
import { gatewayAddress } from "./gateway-address.ts";
import { tailOptions } from "./options.ts";
import type { Given } from "./settings.ts";
import { printable, textView } from "./tail-view.ts";
import { whereOf } from "./where-flags.ts";

/** A gateway that has never answered gets this many tries, since the address may be wrong. After that there is no limit. */
const FIRST_TRIES = 5;
/** An output that takes nothing is waited for this long after a signal. */
const FAREWELL_MS = 2000;
const EXIT_BY_CODE: Partial<Record<string, number>> = {
  halted: Exit.HALTED,
  connection_failed: Exit.UNREACHABLE,
  unexpected_response: Exit.UNREACHABLE,
  invalid_request: Exit.BAD_CONFIG,
  checkpoint_invalid: Exit.BAD_CONFIG,
};

interface Line {
  readonly type: string;
  readonly checkpoint: string;
  readonly text: string;
}

export async function run(settings: Given): Promise<number> {
  const { port, tlsCert, token, adminToken, checkpointFile, format, untilUpToDate, ...typed } = parseOptions(
    tailOptions,
    settings,
  );
  const feed = { ...typed, where: whereOf(typed.where, "where") };
  parseOptions(filterSpecSchema, feed);
  if (feed.consumer && checkpointFile) {
    throw new ConfigError("invalid_config", "--checkpoint-file cannot go with --consumer, which has its own position.");
  }
  const { stdout } = process;
  const file = checkpointFile ? await CheckpointFile.open(checkpointFile) : undefined;
  const isJson = (format ?? (stdout.isTTY ? "text" : "json")) === "json";
  const view = isJson ? (text: string) => `${stdout.isTTY ? printable(text) : text}\n` : textView(stdout);
  const signal = stopSignal("SIGINT", "SIGTERM");
  signal.addEventListener("abort", () => setTimeout(() => process.exit(Exit.OK), FAREWELL_MS).unref());
  // A failed write is handled where it is made.
  stdout.on("error", () => {});

  let hasBegun = false;
  const options = {
    ...feed,
    where: JSON.stringify(feed.where),
    ...gatewayAddress({ url: feed.url, port, tlsCert }),
    token: token[0] ?? adminToken[0],
    from: file?.stored ?? feed.from,
    signal,
    onWarning: (warning: string) => console.error(`tailrace: warning: ${printable(warning)}`),
    onRetry({ error, attempt }: Retry) {
      if (!(error instanceof TailraceError)) return;
      if (!hasBegun && attempt === FIRST_TRIES && EXIT_BY_CODE[error.code] === Exit.UNREACHABLE) throw error;
      if (attempt === 1) console.error(`tailrace: ${printable(error.message)} Trying again.`);
    },
  };
  try {
    for await (const lines of subscribeInBatches(options, toLine)) {
      hasBegun = true;
      const end = untilUpToDate ? lines.findIndex(isUpToDate) : -1;
      if (end >= 0) lines.length = end + 1;
      if (!(await print(lines.map(({ text }) => view(text)).join("")))) break;
      file?.keep(lines.at(-1)!.checkpoint);
      if (end >= 0) break;
    }
    return Exit.OK;
  } catch (error) {
    if (!(error instanceof TailraceError)) throw error;
    // A pipeline hides the exit code, so its next command is told too.
    if (isJson && hasBegun) await print(view(JSON.stringify(messageOf(error))));
    const advice = error.resumeFrom ? ` To go on past it, resume from ${error.resumeFrom}` : "";
    throw new CommandError(error.code, printable(error.message + advice), EXIT_BY_CODE[error.code] ?? Exit.REFUSED);
  } finally {
    await file?.close();
  }
}

function toLine(text: string): Line {
  const [, type = "", checkpoint = ""] = TYPE_AND_CHECKPOINT.exec(text) ?? [];
  return { type, checkpoint, text };
}

const isUpToDate = ({ type, text }: Line): boolean => type === "checkpoint" && text.includes('"upToDate":true');

function messageOf(error: TailraceError): Message {
  if (error instanceof HaltedError) return { type: "halted", checkpoint: error.checkpoint, reason: error.reason };
  const { code, message, retryable, resumeFrom } = error;
  return { type: "error", code, message, retryable, resumeFrom };
}

/** Resolves once the output has taken the text, or with false if its reader has gone. */
function print(text: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (!error || error.code === "EPIPE") resolve(!error);
      else reject(new CommandError("output_failed", `The output cannot be written (${error.code}).`, Exit.NOT_READY));
    });
  });
}
