/** A column of a result. */
export interface Field {
  readonly name: string;
  readonly collation: number;
  readonly type: number;
  readonly flags: number;
}
