import { ChangeTooLarge } from "../../encode/row-loop.ts";
import { Undecodable } from "../../model/bytes/byte-reader.ts";
import { Refusal } from "../../model/errors.ts";
import { Halt } from "../../model/halts.ts";
import { Interruption } from "../../model/interruption.ts";
import { PASSING_ERRORS } from "../../mysql/failures.ts";
import { QueryError } from "../../mysql/rows/result-reader.ts";

/** No such schema, column, table or index. */
const GONE_ERRORS = new Set([1049, 1054, 1146, 1176]);
/** On a schema, a table or a column. */
const DENIED_ERRORS = new Set([1044, 1142, 1143]);

/** The server is short of disk, memory, files or threads. */
const SHORTAGE_ERRORS = [3, 5, 23, 1016, 1021, 1030, 1037, 1041, 1114, 1135, 4082];
/** A lock was not had, the table was being rebuilt, or the query was stopped. */
const CONTENTION_ERRORS = [1028, 1205, 1213, 1412, 1684, 3024, 3572];
/** A literal is no value of its type or its character set. */
const VALUE_ERRORS = new Set([1064, 1267, 1292, 1300, 1366, 1367, 1525, 1690, 3854, 3988]);

export const refusesValue = (error: unknown): boolean => error instanceof QueryError && VALUE_ERRORS.has(error.errno);

/** What a retry may cure. Any other error would come again. */
const CURABLE_ERRORS = new Set([...PASSING_ERRORS, ...SHORTAGE_ERRORS, ...CONTENTION_ERRORS]);

export const invalidated = (name: string): Refusal =>
  new Refusal(
    "snapshot_invalidated",
    `${name} was renamed, dropped or altered before the snapshot converged. Take a new one.`,
  );

export const unreadable = (name: string): Refusal =>
  new Refusal("forbidden", `The gateway's MySQL account needs SELECT on ${name} for a snapshot of it.`);

/** What a subscriber is told when reading `name` fails. A fault of the gateway's own comes back as it is. */
export function explainFailure(error: unknown, name = "the subscribed tables"): unknown {
  if (error instanceof QueryError && GONE_ERRORS.has(error.errno)) return invalidated(name);
  if (error instanceof QueryError && DENIED_ERRORS.has(error.errno)) return unreadable(name);
  if (error instanceof ChangeTooLarge)
    return new Refusal("request_too_large", `A row of ${name} is too large to send.`);
  if (error instanceof Undecodable) return new Refusal("invalid_request", `${name} cannot be read: ${error.message}.`);
  if (error instanceof QueryError && !CURABLE_ERRORS.has(error.errno)) {
    return new Refusal("invalid_request", `The gateway cannot read ${name}. ${error.message}`);
  }
  if (error instanceof QueryError || error instanceof Interruption || error instanceof Halt) {
    return new Refusal("unavailable", `The gateway cannot read ${name} just now. ${error.message}`);
  }
  return error;
}
