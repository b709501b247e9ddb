import { Connection } from "./connection.ts";
import type { Call, ConnectionOptions } from "./connection.ts";
import { HaltedError, TailraceError, connectionFailed } from "./errors.ts";
import { parseJson } from "./exact-json.ts";
import type { AnyTables, Change, Page, SnapshotMessage, TransactionMessage } from "./types.ts";

const TIMEOUT_MS = 20_000;
/** How long an acknowledgement is tried for, whatever the deadline: the page has been handled, and should not repeat. */
const ACK_PATIENCE_MS = 10_000;
const NACK_PATIENCE_MS = 2000;
const LONGEST_ERROR = 1000;
/** A gateway that is not up to date has more on its way, so an empty page from it is followed by a long poll. */
const WAIT_MS = 500;
/** A request in flight may finish this long past the deadline, since a page that is dropped would stay leased. */
const GRACE_MS = 1000;
const LONGEST_TRY_MS = 86_400_000;

export interface DrainOptions extends ConnectionOptions {
  readonly consumer: string;
  /** No page is asked for after this time. A number is as `Date.now()` gives it. 20 s from now by default. */
  readonly deadline?: Date | number;
  /** The most messages in a page. */
  readonly limit?: number;
  readonly maxBytes?: number;
  /** Replaces `parseJson`. */
  readonly parse?: (text: string) => Page;
}

export interface DrainResult {
  /** `busy`: another run holds the lease, and this one has left the work to it. */
  readonly ended: "up_to_date" | "deadline" | "busy" | "aborted";
  /** Handled and acknowledged. */
  readonly pages: number;
  readonly changes: number;
}

/**
 * Hands a named consumer's pages to `handle`, one at a time, and acknowledges each once `handle` has succeeded.
 * If it throws, so does this, after giving the page back with the error's message, so that the next run can have it.
 * @throws HaltedError, or a TailraceError, also for a gateway that was still failing at the deadline.
 */
export async function drain<Tables = AnyTables, Item = Change<Tables>>(
  options: DrainOptions,
  handle: (messages: (TransactionMessage<Tables, Item> | SnapshotMessage<Tables, Item>)[]) => unknown,
): Promise<DrainResult> {
  const { consumer, limit, maxBytes, signal, parse = parseJson } = options;
  const deadline = Number(options.deadline ?? Date.now() + TIMEOUT_MS);
  if (!consumer) throw new TypeError("`consumer` must name a consumer.");
  if (!(deadline > 1e12)) throw new TypeError("`deadline` must be a point in time, such as Date.now() + 20_000.");
  const connection = new Connection(options);
  const done = { pages: 0, changes: 0 };
  let hasAnswered = false;

  for (let waitMs = 0; !options.signal?.aborted && Date.now() < deadline;) {
    const pull = { path: "v1/changes", query: { consumer, limit, maxBytes, waitMs }, waitMs };
    let page: Page;
    try {
      page = parse(await persist(connection, pull, deadline, signal));
    } catch (error) {
      if (error instanceof TailraceError && error.code === "consumer_busy") return { ended: "busy", ...done };
      // A request that the deadline cut short is a failure only if the gateway has answered none.
      if (signal?.aborted || (error instanceof Overdue && hasAnswered)) break;
      throw error;
    }

    hasAnswered = true;
    const { checkpoint, lease } = page;
    const messages = page.messages.filter((message) => message.type === "transaction" || message.type === "snapshot");
    if (messages.length > 0) {
      const path = `v1/consumers/${encodeURIComponent(consumer)}`;
      try {
        await handle(Object(messages));
      } catch (error) {
        const nack = { path: `${path}/nack`, json: { lease, error: describe(error) } };
        // If this fails too, the lease lapses by itself, and the handler's error is the one that matters.
        await persist(connection, nack, Date.now() + NACK_PATIENCE_MS).catch(() => {});
        throw error;
      }
      await persist(connection, { path: `${path}/ack`, json: { checkpoint, lease } }, Date.now() + ACK_PATIENCE_MS);
      done.pages++;
      for (const { changes } of messages) done.changes += changes.length;
    }
    const last = page.messages.at(-1);
    if (last?.type === "halted") throw new HaltedError(last);
    if (page.upToDate) return { ended: "up_to_date", ...done };
    waitMs = messages.length > 0 ? 0 : WAIT_MS;
  }
  return { ended: signal?.aborted ? "aborted" : "deadline", ...done };
}

function describe(error: unknown): string | undefined {
  const { message = error }: { message?: unknown } = Object(error);
  return typeof message === "string" ? message.slice(0, LONGEST_ERROR) : undefined;
}

/** The time ran out on a request that had not failed. */
class Overdue extends TailraceError {}

/** Repeats a request until it is answered or the time is up, and gives the answer. */
async function persist(
  connection: Connection,
  call: Omit<Call, "accept">,
  until: number,
  outer?: AbortSignal,
): Promise<string> {
  const [retrying, requesting] = [new AbortController(), new AbortController()];
  const abort = (): void => [retrying, requesting].forEach((controller) => controller.abort());
  const leftMs = Math.min(until - Date.now(), LONGEST_TRY_MS);
  const timers = [setTimeout(() => retrying.abort(), leftMs), setTimeout(abort, leftMs + GRACE_MS)];
  const { signal } = requesting;
  let failure: unknown = new Overdue(connectionFailed("The gateway did not answer in time."));
  outer?.addEventListener("abort", abort);
  try {
    while (!retrying.signal.aborted) {
      try {
        return await connection.read({ ...call, signal });
      } catch (error) {
        if (error instanceof TailraceError && error.code === "consumer_busy") throw error;
        if (!signal.aborted) failure = error;
        await connection.recover(error, retrying.signal);
      }
    }
    throw failure;
  } finally {
    outer?.removeEventListener("abort", abort);
    timers.forEach(clearTimeout);
  }
}
