import fc from "fast-check";
import { expect, test } from "vitest";
import { Fingerprint } from "../../src/model/gtid/fingerprint.ts";
import { decodeGtidSet, encodeGtidSet } from "../../src/model/gtid/gtid-encoding.ts";
import { GtidSet, formatGtid, parseGtid } from "../../src/model/gtid/gtid-set.ts";
import { startMysql } from "../support/mysql.ts";

const seeded = { seed: 20_270_102, numRuns: 300 };
const uuid = (n) => `${n.toString(16).padStart(8, "0")}-71ca-11e1-9e33-c80aa9429562`;

const gtids = (tags) =>
  fc.array(
    fc.record({
      series: fc.tuple(fc.oneof(fc.nat(1), fc.nat(40)), fc.constantFrom(...tags)).map(([n, tag]) => uuid(n) + tag),
      number: fc.tuple(fc.constantFrom(1n, 2n ** 53n - 5n, 2n ** 63n - 14n), fc.bigInt(0n, 12n)).map(([a, b]) => a + b),
    }),
    { maxLength: 120, size: "max" },
  );
const anyGtids = gtids(["", "", ":a", ":_b1"]);
const setOf = (list) => list.reduce((set, gtid) => set.add(gtid), new GtidSet());
const sorted = (list) => [...new Set<string>(list.map(formatGtid))].toSorted();
const membersOf = (set) =>
  sorted(
    set
      .entries()
      .flatMap(([series, intervals]) =>
        intervals.flatMap(({ start, end }) =>
          Array.from({ length: Number(BigInt(end - start)) + 1 }, (_, i) => ({ series, number: start + BigInt(i) })),
        ),
      ),
  );

test("union, difference and containment agree with plain sets", () => {
  fc.assert(
    fc.property(anyGtids, anyGtids, (a, b) => {
      const inB = new Set(sorted(b));
      expect(membersOf(setOf(a).union(setOf(b)))).toEqual(sorted([...a, ...b]));
      expect(membersOf(setOf(a).minus(setOf(b)))).toEqual(sorted(a).filter((gtid) => !inB.has(gtid)));
      expect(setOf(b).contains(setOf(a))).toBe(sorted(a).every((gtid) => inB.has(gtid)));
      const set = setOf(b);
      expect(a.map((gtid) => set.has(gtid))).toEqual(a.map((gtid) => inB.has(formatGtid(gtid))));
    }),
    seeded,
  );
});

test("a set has one text whatever the order of arrival, and survives its text and its binary form", () => {
  fc.assert(
    fc.property(anyGtids, (list) => {
      const text = setOf(list).toString();
      expect(setOf(list.toReversed()).toString()).toBe(text);
      expect(membersOf(GtidSet.parse(text))).toEqual(sorted(list));
      expect(decodeGtidSet(encodeGtidSet(setOf(list))).toString()).toBe(text);
    }),
    seeded,
  );
});

test("a fingerprint is the same built whole or one GTID at a time, and differs between sets of one size", () => {
  fc.assert(
    fc.property(anyGtids, (list) => {
      const members = sorted(list).map(parseGtid);
      const [whole, growing] = [new Fingerprint(setOf(members)), new Fingerprint(new GtidSet())];
      for (const gtid of members.toReversed()) growing.add(gtid);
      expect([growing.count, growing.digest]).toEqual([BigInt(members.length), whole.digest]);
      const swapped = new Fingerprint(setOf([...members.slice(1), { series: uuid(0), number: 99n }]));
      expect(swapped.digest).not.toBe(whole.digest);
    }),
    seeded,
  );
});

test("a difference is printed as the server prints it", async () => {
  const mysql = await startMysql();
  const lists = gtids(mysql.version < 8.4 ? [""] : ["", ":a", ":_b1"]);
  await fc
    .assert(
      fc.asyncProperty(lists, lists, async (a, b) => {
        const [{ rest }] = await mysql.sql("SELECT GTID_SUBTRACT(?, ?) AS rest", [String(setOf(a)), String(setOf(b))]);
        expect(String(setOf(a).minus(setOf(b)))).toBe(rest.replaceAll("\n", ""));
      }),
      { ...seeded, numRuns: 50 },
    )
    .finally(() => mysql.destroy());
});

test.each([
  `${uuid(10).toUpperCase()}:1-5:7,\n${uuid(11)}:3:Tag:1-2`,
  `'${uuid(10)}:1-5:7,\\n${uuid(11)}:3:tag:1-2';`,
  `| ${uuid(11)}:tag:1:2, ${uuid(10)}:7:1-3:4-5,\r\n${uuid(11)}:3, |`,
])("a pasted set is read: %j", (text) => {
  expect(String(GtidSet.parse(text))).toBe(`${uuid(10)}:1-5:7,${uuid(11)}:3:tag:1-2`);
});

test.each([
  "later",
  uuid(1),
  `${uuid(1)}:0`,
  `${uuid(1)}:5-4`,
  `${uuid(1)}:tag`,
  `${uuid(1)}:9223372036854775808`,
  "abc:1",
])("%j is refused", (text) => expect(() => GtidSet.parse(text)).toThrow(/not part of a GTID set/));
