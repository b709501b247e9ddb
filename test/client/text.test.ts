import * as fc from "fast-check";
import { expect, test } from "vitest";
import { DataLines } from "../../src/client/text.ts";

test("messages come out whole wherever the stream is cut, also within a character", () => {
  const values = fc.array(fc.string({ unit: "binary" }), { minLength: 1 });
  const sizes = fc.array(fc.integer({ min: 1, max: 40 }), { minLength: 1 });
  const property = fc.property(values, sizes, (texts, cuts) => {
    const sent = texts.map((text) => JSON.stringify({ text }));
    const bytes = Buffer.from(`retry: 1000\n${sent.map((data) => `id: x\ndata: ${data}\n\n: note\n`).join("")}data: {`);
    const lines = new DataLines();
    const received: string[] = [];
    for (let [at, i] = [0, 0]; at < bytes.length; i++) {
      received.push(...lines.take(bytes.subarray(at, (at += cuts[i % cuts.length]))));
    }
    expect(received).toEqual(sent);
  });
  fc.assert(property, { seed: 1 });
});
