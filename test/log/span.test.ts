import fc from "fast-check";
import { expect, test } from "vitest";
import { TransactionWriter } from "../../src/capture/transactions/transaction-writer.ts";
import { Span } from "../../src/log/span.ts";
import { GtidSet, formatGtid } from "../../src/model/gtid/gtid-set.ts";
import { addGtids, gtidOf } from "../../src/model/layout/message-gtids.ts";
import { SERIES } from "../support/synthetic-log.ts";

/** Runs of consecutive GTIDs, near carries, whose series differ in one digit. */
const runs = fc.array(
  fc.record({
    series: fc.constantFrom(SERIES, `${SERIES.slice(0, -1)}3`, `${SERIES}:t1`, `${SERIES}:t2`),
    first: fc.tuple(fc.constantFrom(1n, 17n, 95n, 1095n, 2n ** 53n - 4n), fc.bigInt(0n, 12n)).map(([a, b]) => a + b),
    length: fc.integer({ min: 1, max: 6 }),
  }),
  { minLength: 1 },
);

test("a span gives back exactly the GTIDs that were written", () => {
  fc.assert(
    fc.property(runs, (list) => {
      const spans = [];
      const writer = new TransactionWriter(new GtidSet(), 0, (block) => spans.push(new Span(0, block)));
      const written = [];
      for (const gtid of list.flatMap(({ series, first, length }) =>
        Array.from({ length }, (_, i) => ({ series, number: first + BigInt(i) })),
      )) {
        if (writer.gtidSet.has(gtid)) continue;
        writer.begin({ gtid, originalTime: 1, immediateTime: 1 });
        writer.commit();
        written.push(formatGtid(gtid));
      }
      writer.flush();
      const [[span], read] = [spans, new GtidSet()];
      addGtids(read, span.entries);
      expect(span.entries.map(gtidOf)).toEqual(written);
      expect(String(read)).toBe(String(writer.gtidSet));
    }),
    { seed: 5, numRuns: 300 },
  );
});
