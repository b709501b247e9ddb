import { INPUT, load, sharedMemory } from "../../src/encode/memory.ts";
import { roomFor } from "../../src/encode/value-writer.ts";
import type { ValueWriter } from "../../src/encode/value-writer.ts";

const [BEFORE, AFTER] = [Buffer.of(0xe2), Buffer.of(0x80, 0x80, 0x80)];

/** What is written for a value that lies between other bytes, which must neither show nor matter. */
export function written(write: ValueWriter, value: Buffer = Buffer.of()): Buffer {
  const input = Buffer.concat([BEFORE, value, AFTER]);
  const at = load(input, 0, input.length, roomFor(value.length));
  const end = write(at, INPUT + 1, INPUT + 1 + value.length);
  if (end - at > roomFor(value.length)) throw new Error("It took more room than a change would make.");
  return sharedMemory().bytes.subarray(at, end);
}
