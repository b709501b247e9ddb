import { Refusal } from "../../model/errors.ts";
import { checkpointOf, outgoing } from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import { mergeWarnings } from "../reader.ts";
import { Holding } from "../shares/memory.ts";
import { listFraming } from "./framing.ts";
import type { Subscription } from "./subscription.ts";

/** A filter that matches nothing answers with an empty page after looking for this long, and its checkpoint moves on. */
const SCAN_MS = 2000;
/** Room, within `maxBytes`, for what surrounds the messages, beside the checkpoint. */
export const ENVELOPE_BYTES = 112;
/** What a message takes beside its text. */
const MESSAGE_OVERHEAD = 64;

export interface PageLimits {
  readonly limit: number;
  readonly maxBytes: number;
  readonly waitMs: number;
}

export interface RawPage {
  /** The last is `halted`, if the page reached a halt. */
  readonly messages: readonly Outgoing[];
  readonly checkpoint: string | null;
  readonly upToDate: boolean;
  /** Whether a limit ended it, so that asking again gives the same page. */
  readonly full: boolean;
  readonly halted: boolean;
  readonly warnings?: readonly string[];
}

/** Reads one page, which ends where the log did when it was asked for, and closes the subscription. */
export async function readPage(subscription: Subscription, limits: PageLimits): Promise<RawPage> {
  const warningsNow = (): string[] | undefined =>
    mergeWarnings(subscription.warnings, subscription.reader?.standingWarnings);
  const warnings = warningsNow();
  const maxBytes = limits.maxBytes - (warnings ? Buffer.byteLength(JSON.stringify({ warnings })) : 0);
  return { ...(await readMessages(subscription, { ...limits, maxBytes })), warnings: warningsNow() };
}

async function readMessages(subscription: Subscription, { limit, maxBytes, waitMs }: PageLimits): Promise<RawPage> {
  const { reader } = subscription;
  const { memory } = subscription.share;
  const holding = new Holding(memory);
  const messages: Outgoing[] = [];
  const [began, from] = [Date.now(), reader?.checkpoint];
  let [bytes, mayWait, logEnd] = [0, waitMs > 0, subscription.logEnd];
  const timer = setTimeout(() => {
    mayWait = false;
    reader?.wake();
  }, waitMs);

  try {
    while (subscription.ending === undefined) {
      if (reader === undefined) break;
      const batch = compact(await subscription.read());
      holding.add(buffersOf(batch), batch.length * MESSAGE_OVERHEAD);
      const room = maxBytes - ENVELOPE_BYTES - reader.checkpoint.length;
      for (const message of batch) {
        bytes += message.end - message.start + 1;
        const last = messages.at(-1);
        if (last && (messages.length === limit || bytes > room)) {
          return { messages, checkpoint: checkpointOf(last), upToDate: false, full: true, halted: false };
        }
        messages.push(message);
      }
      if (messages.length > 0 && !memory.hasPlenty) break;
      const isLate = Date.now() - began > Math.max(messages.length > 0 ? 0 : waitMs, SCAN_MS);
      // Within a large transaction the checkpoint may stand still, and the next page would only start over.
      if (isLate && reader.checkpoint !== from) break;
      if (!reader.atTip && (reader.address < logEnd || !reader.converged)) continue;
      if (messages.length > 0 || !mayWait || subscription.haltedMessage()) break;
      await subscription.wait();
      logEnd = subscription.logEnd;
    }
    if (subscription.ending instanceof Refusal) throw subscription.ending;
    const halted = messages.length < limit ? subscription.haltedMessage() : undefined;
    if (halted) messages.push(outgoing(halted));
    const { upToDate } = subscription;
    return { messages, checkpoint: reader?.checkpoint ?? null, upToDate, full: false, halted: halted !== undefined };
  } catch (error) {
    // What came before an obstacle is delivered, and the next request meets it.
    if (!(error instanceof Refusal) || !reader || messages.length === 0) throw error;
    return { messages, checkpoint: reader.checkpoint, upToDate: false, full: false, halted: false };
  } finally {
    clearTimeout(timer);
    holding.release();
    subscription.close();
  }
}

const buffersOf = (batch: readonly Outgoing[]): Buffer[] =>
  batch.filter(({ bytes }, i) => bytes !== batch[i - 1]?.bytes).map(({ bytes }) => bytes);

/** Copies messages that would keep much more than themselves in memory, such as one transaction of a whole span. */
function compact(batch: readonly Outgoing[]): readonly Outgoing[] {
  const length = batch.reduce((sum, { start, end }) => sum + end - start, 0);
  const buffers = new Set(buffersOf(batch).map(({ buffer }) => buffer));
  if ([...buffers].reduce((sum, { byteLength }) => sum + byteLength, 0) <= 2 * length) return batch;
  const copy = Buffer.allocUnsafeSlow(length);
  let at = 0;
  return batch.map(({ bytes, start, end }) => ({
    bytes: copy,
    start: at,
    end: (at += bytes.copy(copy, at, start, end)),
  }));
}

/** The page as JSON, in pieces. */
export function pageBody({ messages, checkpoint, upToDate, warnings }: RawPage, lease?: string): Buffer[] {
  const rest = JSON.stringify({ checkpoint, upToDate, lease, warnings }).slice(1);
  return [Buffer.from('{"messages":['), ...listFraming(messages), Buffer.from(`],${rest}`)];
}
