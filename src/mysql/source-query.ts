/** Runs a statement on some connection to the source, and gives its rows. */
export type SourceQuery = (sql: string) => Promise<Record<string, unknown>[]>;
