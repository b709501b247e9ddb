/** A column of a result. */
export interface Field {
  readonly name: string;
  readonly collation: number;
  readonly type: number;
  readonly flags: number;
  readonly length: number;
}

/** Stands in a row where the length of a value would. */
export const NULL_FIELD = 0xfb;
