import { crc32 } from "node:zlib";
import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { EventChecksums } from "../../src/capture/dump/event-checksums.ts";
import { viewOf } from "../../src/model/bytes/byte-view.ts";
import { crc32OfWords } from "../../src/model/bytes/crc32.ts";

vi.mock("node:zlib", { spy: true });

test("the checksum of whole words is zlib's", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 100 }), (bytes) => {
      const size = bytes.length & ~3;
      expect(crc32OfWords(viewOf(bytes), size)).toBe(crc32(Buffer.from(bytes.subarray(0, size))));
    }),
    { seed: 3, numRuns: 500 },
  );
});

/** Packets of the given bodies, each with a marker and a checksum, and where each event lies. */
function chunkOf(bodies: Uint8Array[]) {
  let at = 0;
  const packets = bodies.map((body, sequence) => {
    const packet = Buffer.concat([Buffer.of(0, 0, 0, sequence, 0), body, Buffer.alloc(4)]);
    packet.writeUIntLE(packet.length - 4, 0, 3);
    packet.writeUInt32LE(crc32(body), packet.length - 4);
    return packet;
  });
  return { chunk: Buffer.concat(packets), events: packets.map(({ length }) => [at + 5, (at += length)]) };
}

function verdicts({ chunk, events }: ReturnType<typeof chunkOf>) {
  const checksums = new EventChecksums();
  checksums.begin(chunk);
  return events.map(([start, end]) => checksums.isSound(chunk, start, end));
}

test("a run of sound events costs one call into zlib", () => {
  const run = chunkOf(Array.from({ length: 200 }, (_, i) => Buffer.alloc(20 + i, i)));
  vi.mocked(crc32).mockClear();
  expect(verdicts(run)).not.toContain(false);
  expect(crc32).toHaveBeenCalledOnce();
});

test("exactly the events with a flipped bit are unsound, in runs of any length", () => {
  const size = fc.oneof(
    { weight: 9, arbitrary: fc.integer({ min: 19, max: 300 }) },
    fc.integer({ min: 19, max: 300_000 }),
  );
  const event = fc.record({ size, flip: fc.oneof({ weight: 9, arbitrary: fc.constant(-1) }, fc.nat()) });
  fc.assert(
    fc.property(fc.array(event, { maxLength: 30, size: "max" }), (events) => {
      const run = chunkOf(events.map((one, i) => Buffer.alloc(one.size, i)));
      events.forEach(({ flip }, i) => {
        const [start, end] = run.events[i];
        if (flip >= 0) run.chunk[start + ((flip >> 3) % (end - start))] ^= 1 << (flip & 7);
      });
      expect(verdicts(run)).toEqual(events.map(({ flip }) => flip < 0));
    }),
    { seed: 4, numRuns: 300 },
  );
});
