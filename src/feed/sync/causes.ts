import { deflateRawSync } from "node:zlib";
import { z } from "zod";
import type { TableName } from "../../model/table-name.ts";
import { viewSchema } from "./view.ts";

/** Once the causes take this much JSON, their tables are read before the log is followed further. */
const FULL_LENGTH = 1000;
/**
 * Once the causes take this much when deflated, whole schemas stand in for their tables. Only a statement on very many
 * tables does that.
 */
const MOST_BYTES = 900;
/** Every table is tested against each cause that is not one name. */
const MOST_TESTS = 32;

/** A schema and a table. Null stands for all. */
const namesSchema = z.tuple([z.string().nullable(), z.string().nullable()]).readonly();

/** Why some tables are stale, in few bytes however many they are. */
export const causeSchema = z.union([
  namesSchema,
  /** The gap or the change of capture that leads to this checkpoint. */
  z.object({ opening: z.string() }),
  /** The copy was made under another filter or token. */
  z.object({ view: viewSchema }),
]);

export type Names = z.infer<typeof namesSchema>;
export type Cause = z.infer<typeof causeSchema>;

export const EVERYTHING: Names = [null, null];

export const isNames = (cause: Cause): cause is Names => Array.isArray(cause);

export const causeOf = ({ schema, table }: TableName): Names => [schema, table];

const keyOf = (cause: Cause): string => JSON.stringify(cause);

export const isFull = (causes: readonly Cause[]): boolean => JSON.stringify(causes).length > FULL_LENGTH;

/** Tells whether a cause is one of these. */
export function among(causes: readonly Cause[] = []): (cause: Cause) => boolean {
  const keys = new Set(causes.map(keyOf));
  return (cause) => keys.has(keyOf(cause));
}

/** Causes that stand for at least all of these, and fit in a checkpoint. */
export function joined(...lists: (readonly Cause[])[]): Cause[] {
  const distinct = (causes: Cause[]): Cause[] => [...new Map(causes.map((cause) => [keyOf(cause), cause])).values()];
  const fits = (causes: Cause[]): boolean =>
    causes.filter((cause) => !isNames(cause) || cause.includes(null)).length <= MOST_TESTS &&
    (!isFull(causes) || deflateRawSync(JSON.stringify(causes)).length <= MOST_BYTES);
  const exact = distinct(lists.flat());
  if (fits(exact)) return exact;
  const bySchema = distinct(exact.map((cause) => (isNames(cause) ? [cause[0], null] : cause)));
  return fits(bySchema) ? bySchema : [EVERYTHING];
}
