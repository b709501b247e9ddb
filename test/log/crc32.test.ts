import { crc32 } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { crc32Of } from "../../src/bytes/crc32.ts";

test("the checksum of any range is zlib's", () => {
  fc.assert(
    fc.property(fc.uint8Array({ maxLength: 700, size: "max" }), fc.nat(20), (bytes, skipped) => {
      const start = Math.min(skipped, bytes.length);
      expect(crc32Of(bytes, start, bytes.length)).toBe(crc32(Buffer.from(bytes.subarray(start))));
    }),
    { seed: 3, numRuns: 500 },
  );
});
