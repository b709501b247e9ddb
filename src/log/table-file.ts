import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { Halt } from "../model/halts.ts";
import { BlockKind, blockText, isIntactBlock, jsonBlock, stampBlock } from "./block.ts";
import { writeDurably } from "./storage/durable-file.ts";
import { TableHistory } from "./table-history.ts";
import type { TableRecords } from "./table-history.ts";

/** Holds the table records of every segment but the newest, so that they outlive retention and no start has to search. */
export const TABLE_FILE = "tables";

export function saveTables(directory: string, tables: TableHistory): Promise<void> {
  const block = jsonBlock(BlockKind.TABLES, tables.between(-1, Infinity));
  stampBlock(block, 0, 0);
  return writeDurably(join(directory, TABLE_FILE), block);
}

/**
 * Gives the records from before an address.
 * @throws Halt if the file is damaged.
 */
export async function loadTables(directory: string, end: number): Promise<TableHistory> {
  const path = join(directory, TABLE_FILE);
  const tables = new TableHistory();
  if (!existsSync(path)) return tables;
  const block = await readFile(path);
  if (!isIntactBlock(block, 0, 0)) {
    throw new Halt(
      "log_corrupt",
      "The file log/tables is damaged. Accepting its loss drops no change, but forgets which columns tables once had.",
      { segment: TABLE_FILE },
    );
  }
  const all: TableRecords[] = JSON.parse(blockText(block));
  for (const written of all) if (written.address <= end) tables.add(written);
  return tables;
}
