/** Bytes that break their format, or use a part of it that is not known. The message never quotes a value. */
export class Undecodable extends Error {
  override readonly name = "Undecodable";
}

/** An unsigned little-endian integer, exact up to six bytes. */
export function littleEndian(bytes: Uint8Array, start: number, size: number): number {
  let value = 0;
  for (let at = start + size - 1; at >= start; at--) value = value * 256 + bytes[at]!;
  return value;
}

const PACKED = { TWO_BYTES: 0xfc, THREE_BYTES: 0xfd, EIGHT_BYTES: 0xfe } as const;

/** A cursor that throws `Undecodable` rather than read past its end. */
export class ByteReader {
  readonly bytes: Buffer;
  at: number;
  readonly end: number;

  constructor(bytes: Buffer, start = 0, end = bytes.length) {
    this.bytes = bytes;
    this.at = start;
    this.end = end;
  }

  get done(): boolean {
    return this.at >= this.end;
  }

  /** Steps over `size` bytes, and gives where they start. */
  skip(size: number): number {
    const start = this.at;
    if (size < 0 || size > this.end - start) throw new Undecodable("it ends too soon");
    this.at = start + size;
    return start;
  }

  uint(size: number): number {
    return littleEndian(this.bytes, this.skip(size), size);
  }

  /** MySQL's length-encoded integer. */
  packed(): number {
    const first = this.bytes[this.skip(1)]!;
    if (first === PACKED.TWO_BYTES) return this.uint(2);
    if (first === PACKED.THREE_BYTES) return this.uint(3);
    return first === PACKED.EIGHT_BYTES ? this.uint(8) : first;
  }

  /** The bytes that follow a length-encoded size, without a copy. */
  sized(): Buffer {
    return this.bytes.subarray(this.skip(this.packed()), this.at);
  }
}
