import { once } from "node:events";
import { connect, createServer } from "node:net";
import { text } from "node:stream/consumers";
import { expect, onTestFinished, test } from "vitest";
import { sseFraming } from "../../src/feed/delivery/framing.ts";
import { writeFrames } from "../../src/feed/delivery/write-frames.ts";
import { outgoing } from "../../src/model/layout/outgoing.ts";

const messageOf = (i) => ({ type: "error", message: String(i).padEnd(3000, `${i} `) }) as any;

test("frames that a full socket still holds are not written over by later ones", async () => {
  const server = createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const peer = connect(server.address().port, "127.0.0.1");
  const [socket] = await once(server, "connection");

  let sent = 0;
  for (let held = 0; held < 50; sent++) {
    if (writeFrames(socket, sseFraming, [outgoing(messageOf(sent))]).length > 0) held++;
  }
  socket.end();

  const expected = Array.from({ length: sent }, (_, i) => `data: ${JSON.stringify(messageOf(i))}\n\n`).join("");
  expect((await text(peer)) === expected).toBe(true);
});
