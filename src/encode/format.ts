import type { ValueWriter } from "./value-writer.ts";

/** The ways in which a value is written. `putMembers` has a case for each. */
export const Kind = {
  // As the binary log holds them.
  INT: 0,
  UNSIGNED_INT: 1,
  BIGINT: 2,
  UNSIGNED_BIGINT: 3,
  UTF8: 4,
  DECIMAL: 5,
  DOUBLE: 6,
  DATE: 7,
  DATETIME: 8,
  TIMESTAMP: 9,
  JSON: 10,
  // As a query's result prints them.
  PRINTED_INT: 11,
  PRINTED_BIG_NUMBER: 12,
  PRINTED_DOUBLE: 13,
  PRINTED_DATETIME: 14,
  PRINTED_TIMESTAMP: 15,
  /** By a function of its own: a type that is rare, that is long, or that needs more than integers, such as labels. */
  CALL: 16,
} as const;

/** How a column's values become JSON. */
export interface Format {
  readonly kind: (typeof Kind)[keyof typeof Kind];
  /** A DECIMAL's digits. */
  readonly precision?: number;
  /** The digits after the point of a DECIMAL or a time. */
  readonly scale?: number;
  /** For `Kind.CALL`. */
  readonly write?: ValueWriter;
  /** What a value may need beyond `roomFor` its bytes. */
  readonly extraRoom?: number;
}

export const writtenBy = (write: ValueWriter, extraRoom = 0): Format => ({ kind: Kind.CALL, write, extraRoom });
