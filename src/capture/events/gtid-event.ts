import type { Commit } from "../../model/gtid/commit.ts";
import { formatUuid } from "../../model/gtid/gtid-encoding.ts";
import { Halt } from "../../model/halts.ts";
import { EventType, HEADER } from "./event.ts";
import type { BinlogEvent } from "./event.ts";

/** The untagged body: flags u8 | uuid | number u64 | logical clock (17 bytes) | immediate time u56 | original time u56? */
const AT = { UUID: 1, NUMBER: 17, IMMEDIATE_TIME: 42, ORIGINAL_TIME: 49 } as const;
const TIME_BYTES = 7;
/** In the last byte of the immediate time: the original time differs, and follows. */
const HAS_ORIGINAL_TIME = 0x80;

/** The fields of a tagged body, in their order. */
const Field = { UUID: 1n, NUMBER: 2n, TAG: 3n, IMMEDIATE_TIME: 6n, ORIGINAL_TIME: 7n } as const;
const TAGGED_HEADER_VARINTS = 3;

const malformed = (): Halt => new Halt("unsupported_event", "A GTID event is malformed.");

/** Nearly every transaction has the UUID of the one before, so its text is made once. */
const lastUuid = { bytes: Buffer.alloc(16), text: formatUuid(Buffer.alloc(16), 0) };

export function readGtidEvent({ type, bytes, start, end }: BinlogEvent): Commit {
  const body = start + HEADER.LENGTH;
  const commit = type === EventType.GTID ? readUntagged(bytes, body, end) : readTagged(bytes, body, end);
  if (commit.gtid.number < 1n) throw malformed();
  return commit;
}

function readUntagged(bytes: Buffer, body: number, end: number): Commit {
  // Before 8.0 there were no commit times, and such files may outlast an upgrade.
  const hasTime = body + AT.ORIGINAL_TIME <= end;
  const hasOriginal = hasTime && bytes[body + AT.ORIGINAL_TIME - 1]! >= HAS_ORIGINAL_TIME;
  if (body + (hasOriginal ? AT.ORIGINAL_TIME + TIME_BYTES : AT.NUMBER + 8) > end) throw malformed();
  const gtid = { series: readUuid(bytes, body + AT.UUID), number: bytes.readBigInt64LE(body + AT.NUMBER) };
  if (!hasTime) return { gtid, originalTime: 0, immediateTime: bytes.readUInt32LE(body - HEADER.LENGTH) * 1e6 };
  const immediateTime = readTime(bytes, body + AT.IMMEDIATE_TIME);
  return { gtid, immediateTime, originalTime: hasOriginal ? readTime(bytes, body + AT.ORIGINAL_TIME) : immediateTime };
}

const readTime = (bytes: Buffer, at: number): number =>
  (bytes[at + 6]! & ~HAS_ORIGINAL_TIME) * 2 ** 48 + bytes.readUIntLE(at, 6);

function readUuid(bytes: Buffer, at: number): string {
  for (let i = 0; i < 16; i++) {
    if (bytes[at + i] === lastUuid.bytes[i]) continue;
    bytes.copy(lastUuid.bytes, 0, at, at + 16);
    return (lastUuid.text = formatUuid(bytes, at));
  }
  return lastUuid.text;
}

/** Pairs of field and value, all varints. One has as many bytes as its first has trailing one-bits, plus one. */
function readTagged(bytes: Buffer, body: number, end: number): Commit {
  let at = body;
  const varint = (): bigint => {
    const length = 32 - Math.clz32(bytes[at]! ^ (bytes[at]! + 1));
    if (at + length > end) throw malformed();
    const value = bytes.subarray(at, (at += length)).reduceRight((sum, byte) => (sum << 8n) | BigInt(byte), 0n);
    return value >> BigInt(Math.min(length, 8));
  };

  for (let i = 0; i < TAGGED_HEADER_VARINTS; i++) varint();
  const values = new Map<bigint, bigint>();
  let series = "";
  for (let field = varint(); field <= Field.ORIGINAL_TIME; field = varint()) {
    if (field === Field.UUID) {
      series = formatUuid(Buffer.from(Array.from({ length: 16 }, () => Number(varint()))), 0);
    } else if (field === Field.TAG) {
      const length = Number(varint());
      series += `:${bytes.toString("latin1", at, (at += length))}`;
    } else {
      values.set(field, varint());
    }
  }
  const [number, immediate] = [values.get(Field.NUMBER), values.get(Field.IMMEDIATE_TIME)];
  if (number === undefined || immediate === undefined || !/^[\da-f-]{36}:\w{1,32}$/.test(series)) throw malformed();
  const time = (micros: bigint): number => Number(BigInt.asUintN(55, micros));
  // A signed value is stored doubled.
  const gtid = { series, number: number >> 1n };
  return { gtid, immediateTime: time(immediate), originalTime: time(values.get(Field.ORIGINAL_TIME) ?? immediate) };
}
