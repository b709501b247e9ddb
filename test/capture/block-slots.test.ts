import { randomBytes } from "node:crypto";
import { expect, test } from "vitest";
import { BlockSlots } from "../../src/capture/thread/block-slots.ts";
import type { Parcel } from "../../src/capture/thread/block-slots.ts";

const MB = 1 << 20;

const allocate = (length) => Buffer.alloc(length);

test("blocks of any size arrive whole while the host is three reports behind, and outlive their slots", () => {
  const thread = new BlockSlots();
  const host = new BlockSlots(thread.memory);
  const reports = [[21, 3], [4 * MB], [4 * MB + 1, 5], [3 * MB, 2 * MB, MB], [MB + 1, MB + 3]];
  const [sent, received, waiting]: [Buffer[], Buffer[], Parcel[][]] = [[], [], []];
  for (const lengths of [...reports, ...reports]) {
    waiting.push(
      lengths.map((length) => {
        sent.push(randomBytes(length));
        return thread.pack(thread.allocate(length).fill(sent[sent.length - 1]));
      }),
    );
    thread.handOver();
    if (waiting.length > 3) received.push(...host.unpack(waiting.shift()!, allocate));
  }
  received.push(...waiting.flatMap((parcels) => host.unpack(parcels, allocate)));
  expect(received.map((block, i) => block.equals(sent[i]))).toEqual(sent.map(() => true));
});
