import { afterAll, expect, test } from "vitest";
import { HEADER } from "../../src/capture/events/event.ts";
import type { BinlogEvent } from "../../src/capture/events/event.ts";
import { collectChangedColumns, rowsFlags, rowsTableId, writeRows } from "../../src/capture/events/rows.ts";
import { TableMaps } from "../../src/capture/events/table-map.ts";
import { putBinaryJson } from "../../src/encode/binary-json.ts";
import { INPUT, sharedMemory } from "../../src/encode/memory.ts";
import { jsonOf } from "../../src/encode/value-writer.ts";
import { ByteWriter } from "../../src/model/bytes/byte-writer.ts";
import { Halt } from "../../src/model/halts.ts";
import { startMysql } from "../support/mysql.ts";
import { LAX_SESSION, randomTable } from "../support/random-table.ts";
import { randomJson } from "../support/random-values.ts";
import { Random } from "../support/random.ts";
import { logged } from "./binlog-file.ts";
import type { LoggedRows } from "./binlog-file.ts";

const ROUNDS = Number(process.env.ROUNDS ?? 20_000);

const mysql = await startMysql(["--binlog-row-event-max-size=256"]);
afterAll(() => mysql.destroy());
await mysql.newDatabase();
await mysql.sql(LAX_SESSION);

function mutate(random: Random, { type, bytes, start, end }: BinlogEvent): BinlogEvent {
  let copy = Buffer.from(bytes.subarray(start, end));
  for (let edits = random.int(1, 3); edits > 0 && copy.length > HEADER.LENGTH; edits--) {
    const at = random.int(HEADER.LENGTH, copy.length - 1);
    const [head, tail] = [copy.subarray(0, at), copy.subarray(at)];
    if (random.oneIn(20)) copy = head;
    else if (random.oneIn(10)) copy = Buffer.concat([head, random.bytes(random.int(0, 2)), tail.subarray(1)]);
    else if (random.oneIn(9)) tail.subarray(0, random.int(2, 9)).fill(random.pick([0, 0xfe, 0xff]));
    else copy[at] = random.pick([copy[at] ^ (1 << random.int(0, 7)), copy[at] + 1, random.edgy(0, 255)]);
  }
  return { type, bytes: copy, start: 0, end: copy.length };
}

test("damaged table maps and rows give a halt or valid JSON, of a size in proportion, whatever lies around them", async () => {
  const random = new Random(1);
  const corpus = await logged(mysql, async () => {
    for (let seed = 0; seed < 25; seed++) {
      await mysql.sql(Object.values(await randomTable(mysql, `t${seed}`, seed, 9)).join(";"));
    }
    await mysql.sql(
      `CREATE TABLE docs (doc JSON); INSERT INTO docs VALUES (${random.list(150, () => randomJson(random)).join("), (")})`,
    );
  });
  const maps = new TableMaps();
  const utf8 = new TextDecoder("utf-8", { fatal: true });

  /** The changes, or the halt. The memory around the event is filled first, so that a read past the event shows. */
  function attempt({ mapEvent, event }: LoggedRows, dirt: number): string[] | string {
    sharedMemory().bytes.fill(dirt, 0, INPUT + event.end - event.start + 1024);
    const starts: number[] = [];
    const out = new ByteWriter(0);
    try {
      rowsTableId(event);
      rowsFlags(event);
      const map = maps.read(mapEvent);
      collectChangedColumns(map, event, new Set());
      writeRows(map, event, { out, beginChange: () => void starts.push(out.length) });
    } catch (error) {
      if (error instanceof Halt) return error.message;
      throw error;
    }
    if (out.length > 2 ** 18 + 2000 * (event.end - event.start)) throw new Error("It ran away.");
    const changes = starts.map((start, i) => utf8.decode(out.written().subarray(start, starts[i + 1])));
    if (changes.some((change) => /[\n\r]/.test(change) || !JSON.parse(change).op)) throw new Error("Bad change.");
    return changes;
  }

  const outcomes = { written: 0, halted: 0 };
  for (let round = 0; round < ROUNDS; round++) {
    const rows = { ...random.pick(corpus) };
    if (random.oneIn(4)) rows.mapEvent = mutate(random, rows.mapEvent);
    else rows.event = mutate(random, rows.event);
    try {
      const outcome = attempt(rows, 0);
      if (String(attempt(rows, random.pick([0x22, 0x41, 0x80, 0xff]))) !== String(outcome)) {
        throw new Error("Bytes outside the event mattered.");
      }
      outcomes[Array.isArray(outcome) ? "written" : "halted"]++;
    } catch (error) {
      throw new Error(`Round ${round} failed.`, { cause: error });
    }
  }
  expect(Math.min(outcomes.written, outcomes.halted)).toBeGreaterThan(ROUNDS / 10);
});

test("a document whose offsets share their bytes is refused, not expanded without end", () => {
  let array = Buffer.from([0, 0, 4, 0]);
  for (let depth = 0; depth < 60; depth++) {
    const header = Buffer.from([2, 0, 0, 0, 2, 10, 0, 2, 10, 0]);
    header.writeUInt16LE(header.length + array.length, 2);
    array = Buffer.concat([header, array]);
  }
  const document = Buffer.concat([Buffer.of(2), array]);
  expect(() => jsonOf(putBinaryJson, document)).toThrow("malformed");
});
