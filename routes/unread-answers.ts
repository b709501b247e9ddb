import type { FastifyReply } from "fastify";
import type { Shares } from "../src/feed/shares/shares.ts";
import { sendPieces } from "./take-over.ts";

/** Sends an answer. It keeps a seat, and counts against the token's memory, until the peer has read it or gone. */
export function sendFromShare(shares: Shares, reply: FastifyReply, pieces: Buffer[]): void {
  const { raw, request } = reply;
  const { socket } = request.raw;
  sendPieces(reply, pieces);
  if (raw.writableFinished || socket.destroyed) return;
  const share = shares.of(request.grant);
  const leave = shares.keepSeat(share);
  const release = share.memory.holdUnread(pieces, () => socket.destroy());
  let isHeld = true;
  const done = (): void => {
    if (!isHeld) return;
    isHeld = false;
    socket.off("close", done);
    release();
    leave();
  };
  // An answer that is pipelined behind another hears nothing of its socket, and there may be many such.
  socket.setMaxListeners(0).once("close", done);
  raw.once("close", done);
}

/** Waits, in a seat, until the token has room and a turn for work that is no subscription. @throws Refusal */
export async function waitForShare(shares: Shares, { request }: FastifyReply): Promise<void> {
  const share = shares.of(request.grant);
  const leave = shares.takeSeat(share);
  await share.turn(true);
  while (share.memory.room <= 0 && !request.raw.socket.destroyed) {
    await share.memory.waitForRoom();
    await share.turn(true);
  }
  leave();
}
