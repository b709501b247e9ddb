import { crc32 } from "node:zlib";
import { headers } from "@nats-io/transport-node";
import type { MsgHdrs } from "@nats-io/transport-node";
import { z } from "zod";
import { startSchema } from "../log/segment.ts";
import { NEWLINE } from "../model/bytes/ascii.ts";
import { knownExclusionsSchema } from "../model/capture-state.ts";
import { Halt } from "../model/halts.ts";
import { findTransactionLine } from "../model/layout/message-layout.ts";
import { haltRecordSchema } from "../model/status.ts";
import { tableRecordSchema } from "../model/table-shape.ts";

/* What a publisher writes to NATS. docs/nats-stream.md describes it for other readers. */

const FORMAT = "2";
/** Format 1 has no table records, and gives only the reason of a gap. */
const READABLE_FORMATS = ["1", FORMAT];
const HEADER = {
  FORMAT: "Tailrace-Format",
  PUBLISHER: "Tailrace-Publisher",
  EPOCH: "Tailrace-Epoch",
  FROM: "Tailrace-From",
  TO: "Tailrace-To",
  PIECE: "Tailrace-Piece",
  CRC: "Tailrace-Crc",
  EXCLUDED: "Tailrace-Excluded",
} as const;

export const feedSubject = (stream: string): string => `tailrace.${stream}.feed`;
export const pulseSubject = (stream: string): string => `tailrace.${stream}.pulse`;

/** One message of the stream: whole lines of JSON, or one piece of a line that no message can hold. */
export interface Parcel {
  readonly sequence: number;
  readonly publisher: string;
  /** The sequence of the last gap or change of capture. From there on, `to` only rises. */
  readonly epoch: number;
  /** The checkpoints before and after it, which chain each parcel to the last. A feed that never began has none. */
  readonly from: string | undefined;
  readonly to: string | undefined;
  /** It is piece `piece` of `pieces`, counted from 1. Only the last moves the checkpoint. */
  readonly piece: number;
  readonly pieces: number;
  /** The columns that its publisher excluded when it was written. Earlier parcels may hold them. */
  readonly excludeColumns: readonly string[];
  readonly body: Buffer;
}

export interface ReceivedParcel extends Parcel {
  readonly intact: boolean;
}

export const listHeader = (items: readonly string[]): string => items.map(encodeURIComponent).join();

export function headersOf({ publisher, epoch, from, to, piece, pieces, excludeColumns, body }: Parcel): MsgHdrs {
  const result = headers();
  result.set(HEADER.FORMAT, FORMAT);
  result.set(HEADER.PUBLISHER, publisher);
  result.set(HEADER.EPOCH, String(epoch));
  if (from) result.set(HEADER.FROM, from);
  if (to) result.set(HEADER.TO, to);
  if (pieces > 1) result.set(HEADER.PIECE, `${piece}/${pieces}`);
  if (excludeColumns.length > 0) result.set(HEADER.EXCLUDED, listHeader(excludeColumns));
  result.set(HEADER.CRC, String(crc32(body)));
  return result;
}

/** Gives nothing for a message that no publisher wrote. Passing over it is safe, since parcels are chained. */
export function readParcel(sequence: number, given: MsgHdrs | undefined, data: Uint8Array): ReceivedParcel | undefined {
  if (!given?.has(HEADER.FORMAT)) return undefined;
  if (!READABLE_FORMATS.includes(given.get(HEADER.FORMAT))) {
    throw new Halt("unsupported_event", "A later release of Tailrace has written to the stream.", { sequence });
  }
  const [piece = 1, pieces = 1] = given.get(HEADER.PIECE).match(/\d+/g)?.map(Number) ?? [];
  const body = Buffer.from(data.buffer, data.byteOffset, data.length);
  return {
    sequence,
    publisher: given.get(HEADER.PUBLISHER),
    epoch: Number(given.get(HEADER.EPOCH)),
    from: given.get(HEADER.FROM) || undefined,
    to: given.get(HEADER.TO) || undefined,
    piece,
    pieces,
    excludeColumns: given.get(HEADER.EXCLUDED).match(/[^,]+/g)?.map(decodeURIComponent) ?? [],
    body,
    intact: given.get(HEADER.CRC) === String(crc32(body)),
  };
}

/** Where the lines that follow a checkpoint start in a parcel's body, or -1 if it does not pass that checkpoint. */
export function offsetAfter({ from, to, pieces, body }: Parcel, checkpoint: string): number {
  if (from === checkpoint) return 0;
  if (to === checkpoint) return body.length;
  const at = pieces > 1 ? -1 : findTransactionLine(body, checkpoint);
  return at < 0 ? -1 : body.indexOf(NEWLINE, at) + 1;
}

/** The lines that are not transactions. */
export const noteSchema = z.discriminatedUnion("type", [
  startSchema.extend({
    type: z.literal("position"),
    /** All the table records that hold there, unless they were given not long before. */
    tables: z.array(tableRecordSchema).or(z.literal("omitted")).optional(),
  }),
  z.object({ type: z.literal("tables"), records: z.array(tableRecordSchema) }),
  z.object({
    type: z.literal("halted"),
    ...haltRecordSchema.pick({ checkpoint: true, reason: true, message: true, details: true }).shape,
  }),
]);

export type Note = z.infer<typeof noteSchema>;
export type PositionNote = Extract<Note, { type: "position" }>;
export type HaltedNote = Extract<Note, { type: "halted" }>;

export const lineOf = (note: Note): Buffer => Buffer.from(`${JSON.stringify(note)}\n`);

/** A publisher's sign of life. It is not stored, so hearing one says something about now. */
export const pulseSchema = z.object({
  publisher: z.string(),
  /** The last message that it has written. */
  sequence: z.number(),
  /** The stream up to there holds all that the source had this long ago. An age needs no clocks to agree. */
  ageMs: z.number().nullable(),
  halted: z.boolean(),
  /** An edge needs them to read tables. Absent if no column is excluded. */
  exclusions: knownExclusionsSchema.optional(),
});

export type Pulse = z.infer<typeof pulseSchema>;
