import { parseInstant } from "../../feed/filters/moments.ts";
import { decodeCheckpoint } from "../../model/checkpoint.ts";
import { Refusal } from "../../model/errors.ts";
import { GtidSet } from "../../model/gtid/gtid-set.ts";
import type { Start } from "../../model/start.ts";

/** A snapshot's checkpoint, and a sync one, is a letter, a version, a plain checkpoint and more. */
const CHECKPOINT = /^(?:[a-z]\d)?(A[\w-]{47})[\w-]*$/;

/** @throws SyntaxError */
export function parseStart(given = "now"): Start {
  // A checkpoint that is copied from JSON often keeps its quotes.
  const text = given.trim().replace(/^"(.*)"$/, "$1");
  const word = text.toLowerCase();
  if (word === "now" || word === "earliest") return { kind: word };
  const time = parseInstant(text);
  if (time !== undefined) return { kind: "time", time };
  const plain = CHECKPOINT.exec(text)?.[1];
  try {
    if (plain !== undefined) return { kind: "checkpoint", position: decodeCheckpoint(plain) };
    return { kind: "gtids", gtidSet: GtidSet.parse(text).toString() };
  } catch (error) {
    if (error instanceof Refusal)
      throw new SyntaxError("is a checkpoint that has been altered, or is a later release's.", { cause: error });
    const detail = /^[\da-f]{8}-/.test(word) && error instanceof SyntaxError ? ` ${error.message}` : "";
    throw new SyntaxError(
      `must be now, earliest or a GTID set, or else a whole checkpoint or a time such as 2027-01-04T12:00:00Z.${detail}`,
      { cause: error },
    );
  }
}
