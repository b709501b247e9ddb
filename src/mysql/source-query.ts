/** Runs a statement on a side connection to the source. */
export type SourceQuery = (sql: string) => Promise<Record<string, unknown>[]>;
