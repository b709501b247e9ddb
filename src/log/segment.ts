import { closeSync, openSync, read } from "node:fs";
import { rm } from "node:fs/promises";
import { basename, join } from "node:path";
import { promisify } from "node:util";
import { z } from "zod";
import { captureStateSchema } from "../model/capture-state.ts";
import { decodeCheckpoint } from "../model/checkpoint.ts";
import type { Position } from "../model/checkpoint.ts";
import { storedGapSchema } from "../model/gap.ts";
import { Halt } from "../model/halts.ts";
import { BLOCK_HEADER, BlockKind, blockLength, blockText, isIntactBlock, jsonBlock, stampBlock } from "./block.ts";
import { Span } from "./span.ts";
import { writeDurably } from "./storage/durable-file.ts";

/** Reads end on multiples of this, so that readers who start apart fall into step and share spans. */
const WINDOW = 1 << 20;
const MARK_EVERY = 256 << 10;

const captureSchema = z.object({
  include: z.array(z.string()).readonly(),
  exclude: z.array(z.string()).readonly(),
  excludeColumns: z.array(z.string()).readonly().optional(),
  foldsNames: z.boolean().optional(),
});

/**
 * What a reader needs in order to start at a place. Both a segment's opening and a position in the NATS stream hold it.
 */
export const startSchema = z.object({
  /** The place, as a checkpoint and in full. */
  checkpoint: z.string(),
  gtidSet: z.string(),
  capture: captureSchema,
  /** Whether the log has ever moved to another history, in which GTIDs may recur. */
  historyChanged: z.boolean(),
  /** What an operator agreed to lose just before it. */
  gap: storedGapSchema.optional(),
});

const openingSchema = startSchema.extend({
  createdAt: z.number(),
  /** A transaction of the GTID set by which the source can be recognised. */
  anchor: z.object({ gtid: z.string(), committedAt: z.number() }).optional(),
  /** Where the segment before ended. It differs from the start across a gap or a change of capture. */
  previous: z.object({ checkpoint: z.string(), capture: captureSchema }).optional(),
  /** What capture remembers there. Format 1 did not say. */
  state: captureStateSchema.optional(),
});

export type Opening = z.infer<typeof openingSchema>;

/** An address whose position is known, so that a seek can begin there. */
export interface Mark {
  readonly address: number;
  readonly position: Position;
}

const segmentPath = (directory: string, base: number): string =>
  join(directory, `${String(base).padStart(16, "0")}.log`);

export const isSegmentName = (name: string): boolean => /^\d{16}\.log$/.test(name);

export const damaged = (path: string, offset: number): Halt =>
  new Halt("log_corrupt", `Segment ${basename(path)} is damaged at byte ${offset}.`, {
    segment: basename(path),
    offset,
  });

const readInto = promisify(read);

/** The file is opened and closed synchronously, which is quicker than a trip through the thread pool. */
export async function readRange(path: string, offset: number, length: number, memory?: Buffer): Promise<Buffer> {
  const bytes = memory ?? Buffer.allocUnsafeSlow(length);
  const file = openSync(path, "r");
  const { bytesRead } = await readInto(file, bytes, 0, length, offset).finally(() => closeSync(file));
  return bytes.subarray(0, bytesRead);
}

/** Reads the intact blocks that start at `offset` and lie in about `window` bytes: at least one, unless that is damaged. */
async function readBlocks(
  path: string,
  base: number,
  offset: number,
  window: number,
  size: number,
  memory?: Buffer,
): Promise<Buffer> {
  let bytes = await readRange(path, offset, Math.min(window, size - offset), memory);
  const first = bytes.length < BLOCK_HEADER ? 0 : blockLength(bytes);
  if (first > bytes.length && offset + first <= size) bytes = await readRange(path, offset, first);
  let intact = 0;
  while (isIntactBlock(bytes, intact, base + offset + intact)) intact += blockLength(bytes, intact);
  if (intact === 0) throw damaged(path, offset);
  return bytes.subarray(0, intact);
}

/** One file of the log. An address counts bytes from the start of the first segment ever, and a file is named for its first. */
export class Segment {
  readonly path: string;
  readonly base: number;
  /** The address of the first block after the opening. */
  readonly first: number;
  /** The address after the last block that may be read. */
  end: number;
  readonly opening: Opening;
  /** Known positions, in order. They are added as the segment is written, or as a seek reads through it. */
  readonly marks: [Mark, ...Mark[]];

  private constructor(path: string, base: number, openingBlock: Buffer, size: number) {
    const length = blockLength(openingBlock);
    this.path = path;
    this.base = base;
    this.first = base + length;
    this.end = base + size;
    this.opening = openingSchema.parse(JSON.parse(blockText(openingBlock)));
    this.marks = [{ address: this.first, position: decodeCheckpoint(this.opening.checkpoint) }];
  }

  static async create(directory: string, base: number, opening: Opening): Promise<Segment> {
    const path = segmentPath(directory, base);
    const block = jsonBlock(BlockKind.OPENING, opening);
    stampBlock(block, base, base);
    await writeDurably(path, block);
    return new Segment(path, base, block, block.length);
  }

  static async load(path: string, size: number): Promise<Segment> {
    const base = Number.parseInt(basename(path), 10);
    return new Segment(path, base, await readBlocks(path, base, 0, 1024, size), size);
  }

  static remove(directory: string, base: number): Promise<void> {
    return rm(segmentPath(directory, base), { force: true });
  }

  get start(): Position {
    return this.marks[0].position;
  }

  async read(address: number, memory?: Buffer): Promise<Span> {
    const window = memory?.length ?? Math.ceil(address / WINDOW + 0.5) * WINDOW - address;
    const { path, base, end } = this;
    return new Span(address, await readBlocks(path, base, address - base, window, end - base, memory));
  }

  /** Remembers the position at the end of a span, unless a mark lies shortly before it. */
  mark(span: Span): void {
    if (span.entries.length === 0 || span.end < this.marks.at(-1)!.address + MARK_EVERY) return;
    this.marks.push({ address: span.end, position: span.positionAt(-1) });
  }
}
