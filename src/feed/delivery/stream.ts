import type { Socket } from "node:net";
import { Refusal } from "../../model/errors.ts";
import { outgoing } from "../../model/layout/outgoing.ts";
import type { CheckpointMessage, Message } from "../../model/messages.ts";
import type { Messages } from "../reader.ts";
import { mergeWarnings } from "../reader.ts";
import type { MemoryShare } from "../shares/memory.ts";
import type { Framing } from "./framing.ts";
import type { Ending, Subscription } from "./subscription.ts";
import { writeFrames } from "./write-frames.ts";

const CHECKPOINT_PERIOD_MS = 10_000;
/** A subscriber gets the whole stall timeout again for each so many bytes of a batch. */
const BYTES_PER_TIMEOUT = 4 << 20;

export interface Outlet {
  readonly socket: Socket;
  readonly framing: Framing;
  readonly stallTimeoutMs: number;
  /** Whether the protocol on the socket still allows messages. */
  isOpen(): boolean;
}

/** Sends a subscription down a socket, one batch at a time, and says why that ended. The caller closes the socket. */
export async function stream(subscription: Subscription, outlet: Outlet): Promise<Ending | "halted"> {
  const { reader } = subscription;
  const { memory } = subscription.share;
  const onClose = (): void => subscription.end("left");
  let said: CheckpointMessage | undefined;
  let saidWarnings: readonly string[] = [];
  let [isDue, wasBehind] = [true, false];
  const timer = setInterval(() => {
    isDue = true;
    reader?.wake();
  }, CHECKPOINT_PERIOD_MS);

  /** A checkpoint opens the stream, follows catching up or a change of state, and repeats, but never splits a transaction. */
  function checkpointIfDue(): Promise<void> | undefined {
    if (reader === undefined || reader.midTransaction) return undefined;
    const now = subscription.checkpointMessage(reader);
    const hasNews = reader.atTip && (wasBehind || now.upToDate !== said?.upToDate || now.state !== said.state);
    const { standingWarnings = [] } = reader;
    const hasGoneStale = said?.upToDate === true && !reader.converged;
    if (!isDue && !hasNews && !hasGoneStale && standingWarnings.every((warning) => saidWarnings.includes(warning)))
      return undefined;
    const warnings = mergeWarnings(said ? undefined : subscription.warnings, standingWarnings);
    [said, saidWarnings, isDue, wasBehind] = [now, standingWarnings, false, !reader.atTip];
    return send(outlet, memory, [outgoing({ ...now, warnings })]);
  }

  const sendAny = (messages: Messages): Promise<void> | undefined =>
    messages.length > 0 ? send(outlet, memory, messages) : undefined;
  /** The loop never sees the messages, so a stalled subscriber keeps its frames and not the spans that they came from. */
  const sendNext = (): Promise<void> => subscription.read().then(sendAny);

  outlet.socket.once("close", onClose);
  if (outlet.socket.destroyed) onClose();
  try {
    await checkpointIfDue();
    while (subscription.ending === undefined && outlet.isOpen()) {
      const halted = subscription.haltedMessage();
      if (halted) {
        say(outlet, halted);
        return "halted";
      }
      await (checkpointIfDue() ?? subscription.wait());
      await sendNext();
    }
  } catch (error) {
    if (!(error instanceof Refusal)) throw error;
    // With this checkpoint, a client that reconnects by itself starts right at the obstacle, and is refused outright.
    if (reader && !reader.midTransaction) say(outlet, subscription.checkpointMessage(reader));
    subscription.end(error);
  } finally {
    clearInterval(timer);
    outlet.socket.off("close", onClose);
    subscription.close();
  }
  return subscription.ending ?? "left";
}

/** Sends a last message, without waiting for it to be read. */
export function say(outlet: Outlet, message: Message): void {
  write(outlet, [outgoing(message)]);
}

/** Gives the pieces that the socket still holds. */
const write = (outlet: Outlet, messages: Messages): readonly Buffer[] =>
  outlet.isOpen() ? writeFrames(outlet.socket, outlet.framing, messages) : [];

/** Gives a promise only if the socket is full. A subscriber that then reads nothing in time is dropped. */
function send(outlet: Outlet, memory: MemoryShare, messages: Messages): Promise<void> | undefined {
  const { socket, stallTimeoutMs } = outlet;
  const pieces = write(outlet, messages);
  if (!socket.writableNeedDrain || socket.writableLength === 0) return undefined;
  const release = memory.holdUnread(pieces, () => socket.destroy());
  return new Promise((resolve) => {
    const timer = setTimeout(
      () => socket.destroy(),
      stallTimeoutMs * Math.ceil(socket.writableLength / BYTES_PER_TIMEOUT || 1),
    );
    const done = (): void => {
      clearTimeout(timer);
      release();
      socket.off("drain", done).off("close", done);
      resolve();
    };
    socket.on("drain", done).on("close", done);
  });
}
