import type { TableName } from "./table-name.ts";

export interface ColumnSchema {
  readonly name: string;
  /** As MySQL spells it: `bigint unsigned`, `decimal(12,2)`, `enum('new','paid')`. */
  readonly type: string;
  readonly nullable: boolean;
}

/** A table's columns and key, at some place in the log. */
export interface TableSchema extends TableName {
  /** The columns of the primary key, or null for a table without one. */
  readonly key: readonly string[] | null;
  readonly columns: readonly ColumnSchema[];
}

/** What the log says of a table's name, from some place on. It replaces the record before it. */
export interface TableRecord extends TableName {
  /** Null where no captured table is known by this name. */
  readonly shape: Pick<TableSchema, "key" | "columns"> | null;
  /** Columns that a table of this name has had. Those that its shape lacks are lost. */
  readonly former: readonly string[];
  /** The index that is the key, and the AUTO_INCREMENT column, where known. They decide what an ALTER does to rows. */
  readonly keyIndex?: string;
  readonly autoIncrement?: string;
  /** Set from DDL that may have changed the shape, until the catalogue or a row shows the new one. */
  readonly isStale?: true;
}
