import { Undecodable } from "../model/bytes/byte-reader.ts";
import { AFTER_LABEL, BEFORE_LABEL, rowHead } from "../model/layout/row-layout.ts";
import type { RowOp } from "../model/messages.ts";
import type { TableName } from "../model/table-name.ts";
import type { Format } from "./format.ts";
import { NUMBER_ROOM } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

export interface Column {
  readonly name: string;
  readonly format: Format;
  /** Where its value stands in a row, which may have others that are left out. */
  readonly position: number;
}

/**
 * A plan is a list of steps, then their text. A step is constant text and, for a member of an object, a value to follow.
 * These are the offsets of its words. `TEXT` counts doubles from the start of the plan, and `LENGTH` bytes.
 */
export const Step = { TEXT: 0, LENGTH: 1, KIND: 2, POSITION: 3, PRECISION: 4, SCALE: 5, WORDS: 6 } as const;

/**
 * The first steps are the joints: the constant text that joins the key and the images into a change. The members of the
 * key follow, and then those of a row.
 */
export const Joint = {
  INSERT: 0,
  UPDATE: 1,
  DELETE: 2,
  KEY_TO_BEFORE: 3,
  KEY_TO_AFTER: 4,
  BEFORE_TO_AFTER: 5,
  END: 6,
  COUNT: 7,
} as const;

/** Some 8,000 plans of ten columns, or two of the widest table with the longest names. */
const IN_USE_BYTES = 4 * 2 ** 20;
const [WORD, DOUBLE] = [4, 8];

/** A double may be read past the last text. */
const inUse = new ArrayBuffer(IN_USE_BYTES + DOUBLE);
/** The plans in use, end to end. When the next does not fit, all are dropped, to be copied in again as they are used. */
export const plans = { words: new Int32Array(inUse), texts: new Float64Array(inUse) } as const;
let usedWords = 0;
let generation = 0;

/** How to write one table's changes: everything that does not depend on the row, as integers for the row loop. */
export class Plan {
  /** The members of the key are the steps from `Joint.COUNT` to this one, with which those of a row begin. */
  readonly rowStep: number;
  readonly stepCount: number;
  /** By step, for those of `Kind.CALL`. */
  readonly writers: readonly (ValueWriter | undefined)[];
  /** What a change may need beside the room for its values' bytes. */
  readonly room: number;
  /** How many values a row must have. */
  readonly width: number;
  readonly #words: Int32Array;
  #start = 0;
  #generation = -1;

  /** @param columns Those to be written. A change holds nothing of any other. */
  constructor(table: TableName, columns: readonly Column[], key: readonly Column[]) {
    const [keyOpening, keyClosing] = key.length === 0 ? ["null", ""] : ["{", "}"];
    const head = (op: RowOp): string => rowHead(op, table) + keyOpening;
    const joints = [head("insert"), head("update"), head("delete")];
    joints.push(`${keyClosing}${BEFORE_LABEL}{`, `${keyClosing}${AFTER_LABEL}{`, `}${AFTER_LABEL}{`, "}}");
    const steps = [...joints.map((text) => ({ text, column: undefined })), ...members(key), ...members(columns)];

    this.rowStep = Joint.COUNT + key.length;
    this.stepCount = steps.length;
    this.writers = steps.map(({ column }) => column?.format.write);
    this.width = steps.reduce((most, { column }) => Math.max(most, (column?.position ?? -1) + 1), 0);
    this.#words = layOut(steps);
    // An update has each column twice.
    const valueRoom = steps.reduce((sum, { column }) => sum + NUMBER_ROOM + (column?.format.extraRoom ?? 0), 0);
    this.room = 2 * (this.#words.byteLength + valueRoom);
  }

  /**
   * Copies it into `plans` unless it is there, and gives the word at which it starts. That holds until another is
   * installed.
   */
  install(): number {
    if (this.#generation === generation) return this.#start;
    if (usedWords + this.#words.length > IN_USE_BYTES / WORD) {
      usedWords = 0;
      generation++;
    }
    plans.words.set(this.#words, usedWords);
    this.#start = usedWords;
    this.#generation = generation;
    usedWords += this.#words.length;
    return this.#start;
  }
}

interface StepSource {
  readonly text: string;
  readonly column: Column | undefined;
}

const members = (columns: readonly Column[]): StepSource[] =>
  columns.map((column, i) => ({ text: `${i === 0 ? "" : ","}${JSON.stringify(column.name)}:`, column }));

/** Text is padded with spaces to whole doubles. As with a `Literal`, valid UTF-8 survives being copied as those. */
function layOut(steps: readonly StepSource[]): Int32Array {
  const paddedSize = (text: string) => Math.ceil(Buffer.byteLength(text) / DOUBLE) * DOUBLE;
  let textStart = steps.length * Step.WORDS * WORD;
  const size = steps.reduce((sum, { text }) => sum + paddedSize(text), textStart);
  if (size > IN_USE_BYTES) throw new Undecodable("no table has such long names");
  const bytes = Buffer.alloc(size, " ");
  const words = new Int32Array(bytes.buffer, bytes.byteOffset, size / WORD);
  steps.forEach(({ text, column }, i) => {
    const step = i * Step.WORDS;
    words[step + Step.TEXT] = textStart / DOUBLE;
    words[step + Step.LENGTH] = bytes.write(text, textStart);
    textStart += paddedSize(text);
    if (column === undefined) return;
    words[step + Step.KIND] = column.format.kind;
    words[step + Step.POSITION] = column.position;
    words[step + Step.PRECISION] = column.format.precision ?? 0;
    words[step + Step.SCALE] = column.format.scale ?? 0;
  });
  return words;
}
