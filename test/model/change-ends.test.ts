import fc from "fast-check";
import { expect, test } from "vitest";
import { changesIn, outgoing } from "../../src/model/layout/outgoing.ts";

/** As MySQL keeps a document: each object's keys by their length. */
const asStored = (value) => {
  if (Array.isArray(value)) return value.map(asStored);
  if (value === null || typeof value !== "object") return value;
  const keys = Object.keys(value).toSorted((a, b) => a.length - b.length);
  return Object.fromEntries(keys.map((key) => [key, asStored(value[key])]));
};

const text = fc.constantFrom("insert", "t", '},{"op":"insert","schema":"s","table":"t"', "\\", '\\"', "}");
const lookalike = fc.record({ op: text, schema: text, table: text }, { requiredKeys: ["op"] });
const row = fc.record({ op: text, schema: text, table: text, list: fc.array(lookalike).map(asStored) });
const change = fc.oneof(
  fc.record({ op: fc.constant("insert"), schema: text, table: text, key: row, after: row }),
  fc.record({ op: fc.constant("cascade"), schema: fc.option(text), table: fc.option(text) }),
);

test("a message is cut into its changes, whatever look-alikes its values hold", () => {
  fc.assert(
    fc.property(fc.array(change), fc.constantFrom(true, undefined), (changes, more) => {
      const message = outgoing({ type: "transaction", checkpoint: "c", changes, more } as any);
      expect(changesIn(message).map(String)).toEqual(changes.map((one) => JSON.stringify(one)));
    }),
    { seed: 1, numRuns: 500 },
  );
});
