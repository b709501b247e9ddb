import { GtidSet } from "./gtid-set.ts";

/*
 * A set in the dump command and in PREVIOUS_GTIDS: an entry count, then per entry a UUID, an interval count u64, and per
 * interval a start u64 and an exclusive end u64. The plain form counts entries in a u64. The tagged form, which 8.0
 * rejects, counts them in six bytes between two markers, and follows each UUID with a doubled length and the tag.
 */
const TAGGED = 1;
const UUID_BYTES = 16;

export const formatUuid = (bytes: Buffer, at: number): string =>
  bytes.toString("hex", at, at + UUID_BYTES).replace(/^(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

function u64(value: bigint | number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}

export function encodeGtidSet(set: GtidSet): Buffer {
  const entries = set.entries();
  const tagged = entries.some(([series]) => series.includes(":"));
  const count = u64(entries.length);
  const parts = [tagged ? Buffer.of(TAGGED, ...count.subarray(0, 6), TAGGED) : count];
  for (const [series, intervals] of entries) {
    const [uuid = "", tag = ""] = series.split(":");
    parts.push(Buffer.from(uuid.replaceAll("-", ""), "hex"));
    if (tagged) parts.push(Buffer.of(tag.length * 2), Buffer.from(tag));
    parts.push(u64(intervals.length));
    for (const { start, end } of intervals) parts.push(u64(start), u64(end + 1n));
  }
  return Buffer.concat(parts);
}

/** @throws RangeError if the bytes end early. */
export function decodeGtidSet(bytes: Buffer): GtidSet {
  const set = new GtidSet();
  const tagged = bytes[7] === TAGGED;
  let at = 8;
  for (let entries = bytes.readUIntLE(tagged ? 1 : 0, 6); entries > 0; entries--) {
    let series = formatUuid(bytes, at);
    at += UUID_BYTES;
    const tagLength = tagged ? bytes.readUInt8(at++) / 2 : 0;
    if (tagLength > 0) series += `:${bytes.toString("latin1", at, (at += tagLength))}`;
    let intervals = bytes.readUIntLE(at, 6);
    for (at += 8; intervals > 0; intervals--, at += 16) {
      set.addInterval(series, bytes.readBigUInt64LE(at), bytes.readBigUInt64LE(at + 8) - 1n);
    }
  }
  return set;
}
