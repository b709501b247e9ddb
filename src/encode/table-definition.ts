import { ByteReader, Undecodable } from "../model/bytes/byte-reader.ts";
import type { ExcludedColumns } from "../model/excluded-columns.ts";
import type { TableShape } from "../model/table-shape.ts";
import { columnFormat } from "./column-format.ts";
import { readStorage } from "./column-storage.ts";
import type { ColumnStorage } from "./column-storage.ts";
import { describeColumns } from "./describe-columns.ts";
import { Plan } from "./plan.ts";
import { MOST_COLUMNS, valueSizesOf } from "./row-image.ts";
import type { ValueSizes } from "./row-image.ts";
import { readColumnNames, readErasedColumns, readFields, readPrimaryKey, readTraits } from "./table-metadata.ts";
import type { MetadataFields } from "./table-metadata.ts";

/**
 * What a table map says of its table. The columns are decoded only when they are first needed, so a table that is not
 * captured may have any type or character set.
 */
export class TableDefinition {
  readonly schema: string;
  readonly table: string;
  readonly columnCount: number;
  /** Absent unless `binlog_row_metadata` was FULL. */
  readonly columnNames: readonly string[] | undefined;
  /** The positions of the columns that no change holds. */
  readonly leftOut: readonly number[];
  readonly #types: Buffer;
  readonly #typeMetadata: Buffer;
  readonly #nulls: Buffer;
  readonly #fields: MetadataFields;
  #storage: readonly ColumnStorage[] | undefined;
  #valueSizes: ValueSizes | undefined;
  #plan: Plan | undefined;

  /** Schema and table, each sized and ended by a zero; types, sized; their metadata, sized; a NULL bitmap; fields. */
  constructor(bytes: Buffer, excluded: ExcludedColumns) {
    const reader = new ByteReader(bytes);
    this.schema = readName(reader);
    this.table = readName(reader);
    this.#types = reader.sized();
    this.#typeMetadata = reader.sized();
    this.columnCount = this.#types.length;
    if (this.columnCount === 0 || this.columnCount > MOST_COLUMNS) throw new Undecodable("no table has such columns");
    this.#nulls = bytes.subarray(reader.skip((this.columnCount + 7) >> 3), reader.at);
    this.#fields = readFields(bytes.subarray(reader.at));
    const names = readColumnNames(this.#fields);
    this.columnNames = names.length === 0 ? undefined : names;
    const isExcluded = excluded.testFor(this, excluded.isEmpty ? null : this.keyNames);
    const erased = readErasedColumns(this.#fields);
    this.leftOut = names.flatMap((name, position) => (isExcluded(name) || erased.includes(position) ? position : []));
  }

  get keyNames(): string[] {
    return readPrimaryKey(this.#fields).flatMap((position) => this.columnNames?.[position] ?? []);
  }

  #readStorage(): readonly ColumnStorage[] {
    return (this.#storage ??= readStorage(this.#types, this.#typeMetadata));
  }

  /** Made at the first call, as is the plan. @throws Undecodable */
  valueSizes(): ValueSizes {
    return (this.#valueSizes ??= valueSizesOf(this.#readStorage()));
  }

  plan(): Plan {
    return (this.#plan ??= this.#compile());
  }

  /** Gives nothing for a table whose rows cannot be read, since those halt the feed with the reason. */
  describe(): Pick<TableShape, "key" | "columns"> | undefined {
    try {
      if (this.columnNames?.length !== this.#readStorage().length) return undefined;
      const columns = describeColumns(this.#types, this.#typeMetadata, this.#nulls, this.#fields);
      const key = this.keyNames;
      return { key: key.length > 0 ? key : null, columns: this.#kept(columns) };
    } catch (error) {
      if (error instanceof Undecodable) return undefined;
      throw error;
    }
  }

  #compile(): Plan {
    const names = this.columnNames;
    if (names?.length !== this.columnCount) throw new Undecodable("its table map does not name every column");
    const traits = readTraits(this.#fields);
    const columns = this.#readStorage().map((storage, position) => ({
      name: names[position]!,
      format: columnFormat(storage, traits),
      position,
    }));
    const key = readPrimaryKey(this.#fields).map((position) => columns[position]);
    if (!key.every((column) => column !== undefined) || new Set(key).size < key.length) {
      throw new Undecodable("its primary key names no column, or one twice");
    }
    return new Plan(this, this.#kept(columns), key);
  }

  #kept<Column>(columns: readonly Column[]): Column[] {
    return columns.filter((_, position) => !this.leftOut.includes(position));
  }
}

function readName(reader: ByteReader): string {
  const name = reader.sized().toString();
  reader.skip(1);
  return name;
}
