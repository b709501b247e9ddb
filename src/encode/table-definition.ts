import { ByteReader, Undecodable } from "../model/bytes/byte-reader.ts";
import { ChangeWriter } from "./change-writer.ts";
import { readStorage } from "./column-storage.ts";
import type { ColumnStorage } from "./column-storage.ts";
import { columnWriter } from "./column-writer.ts";
import { MOST_COLUMNS } from "./row-image.ts";
import { readColumnNames, readFields, readPrimaryKey, readTraits } from "./table-metadata.ts";
import type { MetadataFields } from "./table-metadata.ts";

/**
 * What a table map says of its table. The columns are made sense of only when they are first needed, so a table that
 * is not captured may have any type or character set.
 */
export class TableDefinition {
  readonly schema: string;
  readonly table: string;
  readonly columnCount: number;
  /** Absent unless `binlog_row_metadata` was FULL. */
  readonly columnNames: readonly string[] | undefined;
  readonly #types: Buffer;
  readonly #typeMetadata: Buffer;
  readonly #fields: MetadataFields;
  #storage: readonly ColumnStorage[] | undefined;
  #writer: ChangeWriter | undefined;

  /** Schema and table, each sized and ended by a zero; types, sized; their metadata, sized; a NULL bitmap; fields. */
  constructor(bytes: Buffer) {
    const reader = new ByteReader(bytes);
    this.schema = readName(reader);
    this.table = readName(reader);
    this.#types = reader.sized();
    this.#typeMetadata = reader.sized();
    this.columnCount = this.#types.length;
    if (this.columnCount === 0 || this.columnCount > MOST_COLUMNS) throw new Undecodable("no table has such columns");
    reader.skip((this.columnCount + 7) >> 3);
    this.#fields = readFields(bytes.subarray(reader.at));
    const names = readColumnNames(this.#fields);
    this.columnNames = names.length === 0 ? undefined : names;
  }

  get storage(): readonly ColumnStorage[] {
    return (this.#storage ??= readStorage(this.#types, this.#typeMetadata));
  }

  get writer(): ChangeWriter {
    return (this.#writer ??= this.#compile());
  }

  #compile(): ChangeWriter {
    const names = this.columnNames;
    if (names?.length !== this.columnCount) throw new Undecodable("its table map does not name every column");
    const traits = readTraits(this.#fields);
    const columns = this.storage.map((storage, i) => ({ name: names[i]!, write: columnWriter(storage, traits) }));
    return new ChangeWriter(this.schema, this.table, columns, readPrimaryKey(this.#fields));
  }
}

function readName(reader: ByteReader): string {
  const name = reader.sized().toString();
  reader.skip(1);
  return name;
}
