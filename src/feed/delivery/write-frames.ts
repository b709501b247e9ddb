import type { Socket } from "node:net";
import { ByteWriter } from "../../model/bytes/byte-writer.ts";
import type { Outgoing } from "../../model/layout/outgoing.ts";
import type { Messages } from "../reader.ts";
import type { Framing } from "./framing.ts";

/** Memory for frames comes in powers of two, so a stalled socket keeps at most twice what it was sent. */
const SIZE_BITS = { LEAST: 12, MOST: 21 } as const;

/** By the bits of their size. As a rule the system takes a write at once, and its memory can serve the next. */
const spares: (ByteWriter | undefined)[] = [];

/** Frames the messages and writes them. Gives the pieces that the socket has yet to pass on to the system. */
export function writeFrames(socket: Socket, framing: Framing, messages: Messages): readonly Buffer[] {
  if (messages.frames === undefined) return writeOnce(socket, framing, messages);
  let pieces = messages.frames.get(framing);
  if (pieces === undefined) messages.frames.set(framing, (pieces = framing(messages)));
  return writePieces(socket, pieces);
}

function writeOnce(socket: Socket, framing: Framing, messages: Outgoing[]): readonly Buffer[] {
  let bits = 0;
  const pieces = framing(messages, (size) => {
    bits = Math.max(32 - Math.clz32(size), SIZE_BITS.LEAST);
    if (bits > SIZE_BITS.MOST) return new ByteWriter(size);
    const spare = (spares[bits] ??= new ByteWriter(1 << bits));
    spare.length = 0;
    return spare;
  });
  // The promises that carried the list were made before a long wait, so they lie in V8's old generation. Even when they
  // are dead they would keep its messages until the next full collection, and those come sooner the more is kept.
  messages.length = 0;
  const unsent = writePieces(socket, pieces);
  if (unsent.length > 0) spares[bits] = undefined;
  return unsent;
}

function writePieces(socket: Socket, pieces: readonly Buffer[]): readonly Buffer[] {
  if (pieces.length > 1) socket.cork();
  for (const piece of pieces) socket.write(piece);
  if (pieces.length > 1) socket.uncork();
  return socket.writableLength > 0 ? pieces : [];
}
