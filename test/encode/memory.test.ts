import { expect, onTestFinished, test, vi } from "vitest";
import { Kind } from "../../src/encode/format.ts";
import { sharedMemory } from "../../src/encode/memory.ts";
import { Plan } from "../../src/encode/plan.ts";
import { writeSelectedRow } from "../../src/encode/row-loop.ts";
import { ByteWriter } from "../../src/model/bytes/byte-writer.ts";

const planFor = (table: string, name: string) =>
  new Plan({ schema: "s", table }, [{ name, format: { kind: Kind.UTF8 }, position: 0 }], []);

/** The change for a row of a result that has one field, behind a length in three bytes. */
function insertOf(plan: Plan, text: string, beginChange = () => {}) {
  const bytes = Buffer.from(`----${text}`);
  bytes.writeUInt32LE(text.length * 256 + 0xfd);
  const out = new ByteWriter();
  writeSelectedRow({ out, beginChange }, plan, { bytes, at: 0, end: bytes.length });
  return JSON.parse(out.written().toString());
}

test("the buffer grows for a large row, and is given back", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const [plan, usual, text] = [planFor("t", "a"), sharedMemory().bytes.length, "\0".repeat(6 << 20)];
  expect(insertOf(plan, text).after.a === text).toBe(true);
  expect(sharedMemory().bytes.length).toBeGreaterThan(usual);
  expect(insertOf(plan, "small").after).toEqual({ a: "small" });
  vi.runAllTimers();
  expect(sharedMemory().bytes).toHaveLength(usual);
  expect(insertOf(plan, "again").after).toEqual({ a: "again" });
});

test("more plans than there is room for take turns, and each still writes its own table", () => {
  const names = Array.from({ length: 3000 }, (_, i) => String(i).padEnd(2000, "x"));
  const plans = names.map((name, i) => planFor(`t${i}`, name));
  for (const i of [...names.keys(), ...[...names.keys()].toReversed()]) {
    expect(insertOf(plans[i], "v")).toEqual({
      op: "insert",
      schema: "s",
      table: `t${i}`,
      key: null,
      after: { [names[i]]: "v" },
    });
  }
});

test("a sink that encodes as it is given a change fails, and gets no damaged one", () => {
  const plan = planFor("t", "a");
  expect(() => insertOf(plan, "outer", () => insertOf(plan, "inner"))).toThrow("A sink encoded");
});
