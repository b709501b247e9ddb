import { LRUCache } from "lru-cache";
import { TableDefinition } from "../../encode/table-definition.ts";
import { ByteReader, Undecodable } from "../../model/bytes/byte-reader.ts";
import { sameBytes, viewOf } from "../../model/bytes/byte-view.ts";
import { ExcludedColumns } from "../../model/excluded-columns.ts";
import { Halt } from "../../model/halts.ts";
import { HEADER } from "./event.ts";
import type { BinlogEvent } from "./event.ts";

/** A table map and a rows event both open with a table id u48 and flags u16. */
export const TABLE_ID_SIZE = 6;
export const FLAGS_SIZE = 2;

const REFERRED_BY_FOREIGN_KEY = 0x02;

/**
 * Counted in the maps' raw bytes, this holds some 18,000 tables of ten columns. A compiled map takes 50 times its raw
 * size.
 */
const CACHE_BYTES = 3 * 2 ** 20;

export interface TableMap {
  /** What the rows events that follow call the table. The server reuses ids. */
  readonly id: number;
  readonly schema: string;
  readonly table: string;
  /** MySQL 9.6 says this of child tables as well. */
  readonly isForeignKeyParent: boolean;
  /** Absent unless `binlog_row_metadata` was FULL. */
  readonly columnNames: readonly string[] | undefined;
  readonly definition: TableDefinition;
}

interface KnownMap {
  readonly map: TableMap;
  readonly body: DataView;
  readonly size: number;
}

/** The server repeats a table's map before every statement. A repeat costs one comparison of its bytes. */
export class TableMaps {
  readonly #byId = new LRUCache<number, KnownMap>({ maxSize: CACHE_BYTES, sizeCalculation: ({ size }) => size });
  /** A table gets a new id whenever the server opens it anew, which a server with many tables does all the time. */
  readonly #definitions = new LRUCache<string, TableDefinition>({
    maxSize: CACHE_BYTES,
    sizeCalculation: (_, text) => text.length,
  });
  readonly #excluded: ExcludedColumns;

  /** @param excluded No change, and no description of a table, that comes from these maps has those columns. */
  constructor(excluded = ExcludedColumns.NONE) {
    this.#excluded = excluded;
  }

  read({ bytes, start, end }: BinlogEvent): TableMap {
    const bodyStart = start + HEADER.LENGTH;
    try {
      const id = new ByteReader(bytes, bodyStart, end).uint(TABLE_ID_SIZE);
      const known = this.#byId.get(id);
      if (known?.size === end - bodyStart && sameBytes(known.body, 0, viewOf(bytes), bodyStart, known.size)) {
        return known.map;
      }
      return this.#learn(Buffer.from(new Uint8Array(bytes.subarray(bodyStart, end)).buffer));
    } catch (error) {
      if (!(error instanceof Undecodable)) throw error;
      throw new Halt("unsupported_event", `A table map cannot be read: ${error.message}.`);
    }
  }

  #learn(body: Buffer): TableMap {
    const reader = new ByteReader(body);
    const id = reader.uint(TABLE_ID_SIZE);
    const isForeignKeyParent = (reader.uint(FLAGS_SIZE) & REFERRED_BY_FOREIGN_KEY) !== 0;
    const text = body.toString("latin1", reader.at);
    const definition = this.#definitions.get(text) ?? new TableDefinition(body.subarray(reader.at), this.#excluded);
    this.#definitions.set(text, definition);

    const { schema, table, columnNames } = definition;
    const map = { id, schema, table, isForeignKeyParent, columnNames, definition };
    this.#byId.set(id, { map, body: new DataView(body.buffer), size: body.length });
    return map;
  }
}
