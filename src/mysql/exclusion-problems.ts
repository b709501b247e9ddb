import { Halt } from "../model/halts.ts";

export const missingColumn = (column: string): Halt =>
  new Halt(
    "excluded_column_missing",
    `--exclude-columns covers ${column}, and there is no such column. If it has another name, its values would be delivered under that.`,
    { column },
  );

export const keyColumnNamed = (column: string): Halt =>
  new Halt(
    "excluded_column_in_key",
    `--exclude-columns names ${column}, which is part of its table's key. A change cannot do without its key.`,
    { column },
  );

export const keyColumnKept = (pattern: string, column: string): string =>
  `--exclude-columns ${pattern} passes over ${column}, which is part of its table's key. Its values are delivered.`;
