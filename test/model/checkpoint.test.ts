import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeCheckpoint, encodeCheckpoint } from "../../src/model/checkpoint.ts";

const seeded = { seed: 11, numRuns: 1000 };
const [u32, u64] = [fc.nat(2 ** 31 - 1).map((n) => n * 2 + 1), fc.bigInt(0n, 2n ** 64n - 1n)];
const positions = fc.record(
  { count: u64, digest: u64, committedAt: fc.maxSafeNat(), capture: u32, change: u32 },
  { noNullPrototype: true },
);

test("a checkpoint is short, URL-safe and gives back its position", () => {
  fc.assert(
    fc.property(positions, (position) => {
      expect(encodeCheckpoint(position)).toMatch(/^\w[\w-]{47}$/);
      expect(decodeCheckpoint(encodeCheckpoint(position))).toEqual(position);
    }),
    seeded,
  );
});

test("any edit to a checkpoint is refused as invalid", () => {
  const insertion = fc.string({ unit: "binary", maxLength: 3 });
  fc.assert(
    fc.property(
      positions,
      fc.nat(48),
      fc.nat(3),
      fc.oneof(insertion, fc.stringMatching(/^[\w-]$/)),
      (position, at, removed, added) => {
        const checkpoint = encodeCheckpoint(position);
        const mangled = checkpoint.slice(0, at) + added + checkpoint.slice(at + removed);
        fc.pre(mangled !== checkpoint);
        expect(() => decodeCheckpoint(mangled)).toThrow(expect.objectContaining({ code: "checkpoint_invalid" }));
      },
    ),
    seeded,
  );
});
