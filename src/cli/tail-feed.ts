import { HaltedError, TailraceError } from "../client/errors.ts";
import { subscribeInBatches } from "../client/subscribe.ts";
import { ConfigError } from "../vocabulary/errors.ts";
import type { Message } from "../vocabulary/messages.ts";
import { CheckpointFile } from "./checkpoint-file.ts";
import { printable, textView } from "./tail-view.ts";

const DEFAULT_URL = "http://127.0.0.1:8787";
const BAD_OPTION = new Set(["invalid_request", "checkpoint_invalid"]);
/** The gateway writes `type` first and `checkpoint` second, so rows are passed on without being parsed. */
const OPENING = /^\{"type":"(\w+)"(?:,"checkpoint":"([^"]+)")?/;

export interface TailFlags {
  readonly url?: string;
  readonly token?: string;
  readonly from?: string;
  readonly tables?: string;
  readonly ops?: string;
  readonly columns?: string;
  readonly where?: string;
  readonly consumer?: string;
  readonly checkpointFile?: string;
  readonly format?: "text" | "json";
  readonly untilUpToDate?: boolean;
}

interface Line {
  readonly type: string;
  readonly checkpoint: string;
  readonly text: string;
}

export async function tailFeed(flags: TailFlags): Promise<void> {
  const { stdout } = process;
  const url = gatewayUrl(flags.url);
  const file = flags.checkpointFile ? await CheckpointFile.open(flags.checkpointFile) : undefined;
  const isJson = (flags.format ?? (stdout.isTTY ? "text" : "json")) === "json";
  const view = isJson ? (text: string) => `${stdout.isTTY ? printable(text) : text}\n` : textView(stdout);
  const stopping = new AbortController();
  for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => stopping.abort());
  // A failed write is handled where it is made.
  stdout.on("error", () => {});

  const options = {
    ...flags,
    url,
    // The gateway's own variable may hold a list.
    token: flags.token?.split(",")[0],
    from: file?.stored ?? flags.from,
    signal: stopping.signal,
    onRetry({ error, attempt }: { error: unknown; attempt: number }) {
      if (attempt === 1 && error instanceof Error) warn(`${error.message} Trying again.`);
    },
  };
  try {
    for await (const lines of subscribeInBatches(options, toLine)) {
      const end = flags.untilUpToDate ? lines.findIndex(isUpToDate) : -1;
      if (end >= 0) lines.length = end + 1;
      if (!(await print(lines.map(({ text }) => view(text)).join("")))) break;
      file?.keep(lines.at(-1)!.checkpoint);
      if (end >= 0) break;
    }
  } catch (error) {
    if (!(error instanceof TailraceError)) throw error;
    if (BAD_OPTION.has(error.code)) throw new ConfigError(error.code, printable(error.message));
    // A pipeline hides the exit code, so its next command is told too.
    if (isJson) await print(view(JSON.stringify(messageOf(error))));
    warn(`${error.code}: ${error.message}${error.resumeFrom ? ` To go on past it: --from ${error.resumeFrom}` : ""}`);
    process.exitCode = 1;
  } finally {
    await file?.close();
  }
}

function gatewayUrl(given = ""): URL {
  const text = given.trim() || DEFAULT_URL;
  const url = URL.parse(text.includes("://") ? text : `http://${text}`);
  if (url && /^(?:http|ws)s?:$/.test(url.protocol) && !(url.username || url.password || url.search)) return url;
  throw new ConfigError("invalid_config", `--url must be the gateway's address alone, such as ${DEFAULT_URL}.`);
}

function toLine(text: string): Line {
  const [, type = "", checkpoint = ""] = OPENING.exec(text) ?? [];
  return { type, checkpoint, text };
}

const isUpToDate = ({ type, text }: Line): boolean => type === "checkpoint" && text.includes('"upToDate":true');

function messageOf(error: TailraceError): Message {
  if (error instanceof HaltedError) return { type: "halted", checkpoint: error.checkpoint, reason: error.reason };
  const { code, message, retryable, resumeFrom } = error;
  return { type: "error", code, message, retryable, resumeFrom };
}

const warn = (text: string): void => console.error(`tailrace: ${printable(text)}`);

/** Resolves once the output has taken the text, or with false if its reader has gone. */
function print(text: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    process.stdout.write(text, (error?: NodeJS.ErrnoException | null) => {
      if (error && error.code !== "EPIPE") reject(error);
      else resolve(!error);
    });
  });
}
