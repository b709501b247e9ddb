import { crc32 } from "node:zlib";

/*
 * A segment is a run of blocks, each opening with this header, little-endian:
 *
 *   magic u32 | crc u32 | length u32 | kind u16 | synced u48
 *
 * The CRC covers all that follows it and is seeded with the block's address, so a block is valid in one place only.
 * `synced` is the address up to which the log was durable when the block was written.
 */
const AT = { CRC: 4, LENGTH: 8, KIND: 12, SYNCED: 14 } as const;

export const BLOCK_HEADER = 20;

/** 0xFF is never part of UTF-8, so no message can hold a false magic. */
export const MAGIC = Buffer.of(0xff, 0x54, 0x52, 0xff);

export const BlockKind = {
  /** A segment's first block: JSON that says where the segment starts. */
  OPENING: 1,
  /** Messages, of which the last ends a transaction. */
  COMMITTED: 2,
  /** Part of a large transaction, which counts only once a COMMITTED block follows. */
  PART: 3,
  /** Table records, as JSON. Like a part, it counts only once a COMMITTED block follows. */
  TABLES: 4,
  /** The state of capture, as JSON. It holds from the end of the COMMITTED block that follows. */
  STATE: 5,
} as const;

type Kind = (typeof BlockKind)[keyof typeof BlockKind];

export const blockLength = (bytes: Buffer, at = 0): number => bytes.readUInt32LE(at + AT.LENGTH);
export const blockKind = (bytes: Buffer, at = 0): number => bytes.readUInt16LE(at + AT.KIND);
export const blockSynced = (bytes: Buffer, at = 0): number => bytes.readUIntLE(at + AT.SYNCED, 6);

/** Gives the memory for a block. */
export type Allocate = (length: number) => Buffer;

export function newBlock(
  kind: Kind,
  body: Buffer[],
  allocate: Allocate = (length) => Buffer.allocUnsafeSlow(length),
): Buffer {
  const block = allocate(body.reduce((sum, piece) => sum + piece.length, BLOCK_HEADER));
  block.set(MAGIC);
  block.writeUInt32LE(block.length, AT.LENGTH);
  block.writeUInt16LE(kind, AT.KIND);
  let at = BLOCK_HEADER;
  for (const piece of body) {
    // `set` and `copy` take more than twice as long if the block lies in shared memory.
    if (piece.length > 0) block.fill(piece, at, (at += piece.length));
  }
  return block;
}

export const jsonBlock = (kind: Kind, value: unknown, allocate?: Allocate): Buffer =>
  newBlock(kind, [Buffer.from(JSON.stringify(value))], allocate);

export const blockText = (bytes: Buffer, at = 0): string =>
  bytes.toString("utf8", at + BLOCK_HEADER, at + blockLength(bytes, at));

const checksum = (bytes: Buffer, at: number, address: number): number =>
  crc32(bytes.subarray(at + AT.LENGTH, at + blockLength(bytes, at)), address >>> 0);

/** Readies a block to be written at an address. */
export function stampBlock(block: Buffer, address: number, synced: number): void {
  block.writeUIntLE(synced, AT.SYNCED, 6);
  block.writeUInt32LE(checksum(block, 0, address), AT.CRC);
}

/** Whether a whole, undamaged block lies at `at`. */
export function isIntactBlock(bytes: Buffer, at: number, address: number): boolean {
  if (at + BLOCK_HEADER > bytes.length || bytes.readUInt32LE(at) !== MAGIC.readUInt32LE()) return false;
  const length = blockLength(bytes, at);
  if (length < BLOCK_HEADER || at + length > bytes.length) return false;
  return bytes.readUInt32LE(at + AT.CRC) === checksum(bytes, at, address);
}
