import { ByteReader, Undecodable } from "../model/bytes/byte-reader.ts";
import type { ChangeSink } from "../model/layout/change-sink.ts";
import type { RowOp } from "../model/messages.ts";
import { putMembers, putText, putUpdatedMembers, stepDiffers } from "./members.ts";
import { copyOut, INPUT, load, sharedMemory } from "./memory.ts";
import { Joint } from "./plan.ts";
import type { Plan } from "./plan.ts";
import { NULL_FIELD } from "./result-field.ts";
import { differs, images, locateValues } from "./row-image.ts";
import type { ValueSizes } from "./row-image.ts";
import { NUMBER_ROOM, roomFor } from "./value-writer.ts";

const memory = sharedMemory();
const { BEFORE, AFTER, NOWHERE, extents } = images;
const { INSERT, UPDATE, DELETE, KEY_TO_BEFORE, KEY_TO_AFTER, BEFORE_TO_AFTER, END, COUNT: KEY_STEP } = Joint;

/** A message must fit in a JavaScript string, of just under 2^29 characters, for a client to parse it. */
export const MAX_CHANGE_BYTES = 480 * 2 ** 20;

export class ChangeTooLarge extends Error {
  override readonly name = "ChangeTooLarge";
}

/** Bytes that hold whole rows, from `at` to `end`. */
export type Rows = Pick<ByteReader, "bytes" | "at" | "end">;

/**
 * For the rows that are loaded: where their plan is installed, where each change is written, and how long one may be.
 */
let base = 0;
let output = 0;
let room = 0;
/**
 * The changes of one event begin with the same text, which is written once. These say which `Joint` that is, and where
 * it ends.
 */
let head = -1;
let headEnd = 0;

/** Copies the rows into the shared memory, installs their plan, and gives where the rows end there. */
function begin(plan: Plan, { bytes, at, end }: Rows): number {
  // A value of the key is written twice.
  room = Math.min(plan.room + 2 * roomFor(end - at), MAX_CHANGE_BYTES);
  output = load(bytes, at, end, room + NUMBER_ROOM);
  base = plan.install();
  head = -1;
  return INPUT + end - at;
}

/**
 * Writes a change for each row of a rows event.
 * A row whose key changes is deleted and inserted, so that applying changes by key is always right.
 */
export function writeLoggedRows(sink: ChangeSink, plan: Plan, sizes: ValueSizes, op: RowOp, rows: Rows): void {
  const end = begin(plan, rows);
  const hasBefore = op !== "insert";
  const hasAfter = op !== "delete";
  for (let at = INPUT; at < end;) {
    if (hasBefore) at = locateValues(BEFORE, sizes, at, end);
    if (hasAfter) at = locateValues(AFTER, sizes, at, end);
    if (hasBefore && hasAfter && !keyDiffers(plan)) {
      writeChange(sink, plan, UPDATE);
    } else {
      if (hasBefore) writeChange(sink, plan, DELETE);
      if (hasAfter) writeChange(sink, plan, INSERT);
    }
  }
}

/** Adds the position of each column that an update changed in some row. */
export function addChangedColumns(into: Set<number>, sizes: ValueSizes, { bytes, at, end }: Rows): void {
  load(bytes, at, end, 0);
  const inputEnd = INPUT + end - at;
  for (let from = INPUT; from < inputEnd;) {
    from = locateValues(AFTER, sizes, locateValues(BEFORE, sizes, from, inputEnd), inputEnd);
    for (let position = 0; position < sizes.length; position++) if (differs(position)) into.add(position);
  }
}

/**
 * Turns the values at these positions to zeros, where they lie. A value that an update changed still differs
 * afterwards, since that can set off a foreign key's rule.
 */
export function eraseValues(positions: readonly number[], sizes: ValueSizes, op: RowOp, rows: Rows): void {
  const { bytes, at: start, end } = rows;
  load(bytes, start, end, 0);
  const erase = (slot: number, value: number): void => {
    if (extents[slot] !== NOWHERE)
      bytes.fill(value, start + extents[slot]! - INPUT, start + extents[slot + 1]! - INPUT);
  };
  for (let at = INPUT; at < INPUT + end - start;) {
    at = locateValues(BEFORE, sizes, at, INPUT + end - start);
    if (op === "update") at = locateValues(AFTER, sizes, at, INPUT + end - start);
    for (const position of positions) {
      erase(BEFORE + 2 * position, 0);
      if (op === "update") erase(AFTER + 2 * position, Number(differs(position)));
    }
  }
}

/** Writes an insert for one row of a query's result, in which each field follows its length. */
export function writeSelectedRow(sink: ChangeSink, plan: Plan, row: Rows): void {
  const end = begin(plan, row);
  const { bytes } = memory;
  let slot = AFTER;
  for (let at = INPUT; at < end; slot += 2) {
    let size = bytes[at++]!;
    if (size === NULL_FIELD) {
      extents[slot] = extents[slot + 1] = NOWHERE;
      continue;
    }
    if (size > NULL_FIELD) {
      const reader = new ByteReader(bytes, at - 1, end);
      size = reader.packed();
      ({ at } = reader);
    }
    if (size > end - at) throw new Undecodable("a row ends within a field");
    extents[slot] = at;
    extents[slot + 1] = at += size;
  }
  if (slot < AFTER + 2 * plan.width) throw new Undecodable("a row has too few fields");
  writeChange(sink, plan, INSERT);
}

/** Where a field of the row that `writeSelectedRow` has just written starts and ends, from the start of that row. */
export const fieldStart = (field: number): number => extents[AFTER + 2 * field]! - INPUT;
export const fieldEnd = (field: number): number => extents[AFTER + 2 * field + 1]! - INPUT;

function keyDiffers({ rowStep }: Plan): boolean {
  for (let step: number = KEY_STEP; step < rowStep; step++) if (stepDiffers(base, step)) return true;
  return false;
}

function writeChange(sink: ChangeSink, plan: Plan, op: number): void {
  let end: number;
  try {
    end = putChange(plan, op);
  } catch (error) {
    throw error instanceof RangeError ? outOfRoom() : error;
  }
  if (end - output > room) throw outOfRoom();
  const { loads } = memory;
  sink.beginChange();
  if (memory.loads !== loads) throw new Error("A sink encoded something while a change was on its way to it.");
  copyOut(sink.out, output, end);
}

const outOfRoom = (): Error =>
  room === MAX_CHANGE_BYTES ? new ChangeTooLarge() : new Error("A change outgrew the room that was made for it.");

function putChange(plan: Plan, op: number): number {
  const { rowStep, stepCount } = plan;
  if (head !== op) headEnd = putText(output, base, (head = op));
  const image = op === INSERT ? AFTER : BEFORE;
  let at = putMembers(headEnd, plan, base, KEY_STEP, rowStep, image);
  at = putText(at, base, op === INSERT ? KEY_TO_AFTER : KEY_TO_BEFORE);
  at = putMembers(at, plan, base, rowStep, stepCount, image);
  if (op === UPDATE) at = putUpdatedMembers(putText(at, base, BEFORE_TO_AFTER), plan, base);
  return putText(at, base, END);
}
