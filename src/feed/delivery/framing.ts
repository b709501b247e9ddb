import { COMMA, NEWLINE } from "../../model/bytes/ascii.ts";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import { literal } from "../../model/bytes/literal.ts";
import { checkpointAt, checkpointEnd } from "../../model/layout/outgoing.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";

/** Turns messages into what is written to a socket. */
export type Framing = (messages: readonly Outgoing[], takeMemory?: TakeMemory) => Buffer[];

/** Gives an empty writer with room for so many bytes. */
type TakeMemory = (size: number) => ByteWriter;

const freshMemory: TakeMemory = (size) => new ByteWriter(size);

/** A large message is written from where it lies, unless a stalled socket would then hold on to far more than that. */
const isShared = ({ bytes, start, end }: Outgoing): boolean => end - start >= Math.max(16 << 10, bytes.length >> 3);

interface Envelope {
  /** At least what `open` and `close` add to a message, as a rule. */
  readonly overhead: number;
  open(out: ByteWriter, message: Outgoing, index: number): void;
  readonly close: Buffer;
}

function frame(messages: readonly Outgoing[], envelope: Envelope, takeMemory = freshMemory): Buffer[] {
  let size = 0;
  for (const message of messages) size += envelope.overhead + (isShared(message) ? 0 : message.end - message.start);
  const out = takeMemory(size);
  const pieces: Buffer[] = [];
  let taken = 0;
  for (let i = 0; i < messages.length; i++) {
    const message = messages[i]!;
    const { bytes, start, end } = message;
    envelope.open(out, message, i);
    if (isShared(message)) pieces.push(out.bytes.subarray(taken, (taken = out.length)), bytes.subarray(start, end));
    else out.copy(bytes, start, end);
    out.copy(envelope.close);
  }
  if (out.length > taken) pieces.push(out.bytes.subarray(taken, out.length));
  return pieces;
}

const FINAL_TEXT_FRAME = 0x81;
const [LENGTH_IN_16_BITS, LENGTH_IN_64_BITS] = [126, 127];

/** RFC 6455 text frames, which a server does not mask. */
const WEB_SOCKET: Envelope = {
  overhead: 10,
  close: Buffer.alloc(0),
  open(out, { start, end }) {
    const length = end - start;
    out.byte(FINAL_TEXT_FRAME);
    if (length < LENGTH_IN_16_BITS) return out.byte(length);
    const isShort = length <= 0xffff;
    out.byte(isShort ? LENGTH_IN_16_BITS : LENGTH_IN_64_BITS);
    out.reserve(8);
    if (isShort) out.view.setUint16(out.length, length);
    else out.view.setBigUint64(out.length, BigInt(length));
    out.length += isShort ? 2 : 8;
  },
};

const [ID, DATA] = [literal("id: "), literal("data: ")];

/** A message never holds a line break, so one `data` line carries it. */
const SSE: Envelope = {
  overhead: 72,
  close: Buffer.from("\n\n"),
  open(out, message) {
    const at = checkpointAt(message);
    if (at >= 0) {
      out.literal(ID);
      out.copy(message.bytes, at, checkpointEnd(message, at));
      out.byte(NEWLINE);
    }
    out.literal(DATA);
  },
};

/** The inside of a JSON array. */
const LIST: Envelope = {
  overhead: 1,
  close: Buffer.alloc(0),
  open(out, _message, index) {
    if (index > 0) out.byte(COMMA);
  },
};

export const webSocketFraming: Framing = (messages, takeMemory) => frame(messages, WEB_SOCKET, takeMemory);
export const sseFraming: Framing = (messages, takeMemory) => frame(messages, SSE, takeMemory);
export const listFraming: Framing = (messages) => frame(messages, LIST);
