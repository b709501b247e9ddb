import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { Interruption } from "../../model/interruption.ts";
import { readCommitting, readExecuted, waitForExecuted } from "../gtid-variables.ts";
import type { SourceQuery } from "../source-query.ts";

/** Shorter than any query's deadline. A commit shows within a moment of being logged, unless it waits for a replica. */
const VISIBILITY_SECONDS = 0.5;
const VISIBILITY_TRIES = 60;

/**
 * Where in the source's history something was read. The source cannot be asked about its past, so what it said holds at
 * a position of the log only if no DDL on that table lies between that position and `latest`.
 */
export interface Moment {
  /** The reading reflects all of these transactions, */
  readonly earliest: GtidSet;
  /** and none but these. */
  readonly latest: GtidSet;
}

/**
 * Ties a reading to a moment, with no lock.
 * @param after What the reading must reflect. The binary log brings a transaction a moment before the server shows it.
 */
export async function readAtMoment<T extends object>(
  query: SourceQuery,
  after: GtidSet | undefined,
  read: () => Promise<T>,
): Promise<T & Moment> {
  const earliest = await waitUntilExecuted(query, after);
  return { ...(await read()), earliest, latest: await readVisible(query) };
}

async function waitUntilExecuted(query: SourceQuery, after: GtidSet | undefined): Promise<GtidSet> {
  for (let tries = 0; tries < VISIBILITY_TRIES; tries++) {
    const executed = await readExecuted(query);
    if (after === undefined || executed.contains(after)) return executed;
    await waitForExecuted(query, after, VISIBILITY_SECONDS);
  }
  throw new Interruption("MySQL does not show all the transactions that the gateway has read.");
}

/** A commit shows a moment before its GTID counts as executed. Until then it is listed as owned. */
export async function readVisible(query: SourceQuery): Promise<GtidSet> {
  return (await readCommitting(query)).union(await readExecuted(query));
}
