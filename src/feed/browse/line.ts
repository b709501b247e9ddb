import { StringDecoder } from "node:string_decoder";
import type { Entry, Span } from "../../log/span.ts";
import { COMMA, OPEN_BRACE } from "../../model/bytes/ascii.ts";
import type { ChangeLine, Field, ShownRow, ShownValue } from "../../model/console-lines.ts";
import { skipString, skipValue } from "../../model/layout/json-scan.ts";
import { commitIn } from "../../model/layout/outgoing.ts";
import { locateRow, namesAt } from "../../model/layout/row-layout.ts";
import type { RowLayout } from "../../model/layout/row-layout.ts";
import type { PickedChange } from "../filters/message-writer.ts";
import type { NameTest } from "../filters/row-image.ts";
import { formatPlace } from "./place.ts";
import type { BrowsePlace } from "./place.ts";

const PREVIEW_BYTES = 2000;

/** A change that has passed the filter. Most are never shown, so it is not taken apart until it is. */
export interface Found {
  readonly place: BrowsePlace;
  readonly span: Span;
  readonly entry: Entry;
  readonly pick: PickedChange;
}

export function lineOf(found: Found): ChangeLine {
  const { place, entry, pick } = found;
  const { gtid, committedAt } = commitIn(entry);
  return {
    type: "change",
    place: formatPlace(place),
    gtid,
    committedAt,
    number: place.change,
    isLast: !entry.more && entry.firstChange + pick.offset === entry.endChange - 1,
    change: pick.notice === undefined ? rowOf(found) : JSON.parse(pick.notice),
  };
}

/** All of one value, as JSON. */
export function wholeValueOf(found: Found, image: "before" | "after", column: string): Buffer | undefined {
  if (found.pick.notice !== undefined) return undefined;
  return membersAt(found.span.bytes, layoutOf(found)[image]).get(column);
}

const layoutOf = ({ span, entry, pick }: Found): RowLayout =>
  locateRow(span.bytes, span.changeStarts[entry.firstChange + pick.offset]!);

function rowOf(found: Found): ShownRow {
  const [{ bytes }, { rewrite }, row] = [found.span, found.pick, layoutOf(found)];

  const key = membersAt(bytes, row.key);
  const [before, after] = [membersAt(bytes, row.before), membersAt(bytes, row.after)];
  const kept = membersAt(bytes, Math.max(row.before, row.after), rewrite?.isKept);
  const fields = [...(row.op === "delete" ? before : after).keys()]
    .filter((name) => kept.has(name) || key.has(name))
    .map((name): Field => {
      const [old, now] = [before.get(name), after.get(name)];
      const isChanged = old !== undefined && now !== undefined && !old.equals(now);
      return { name, isKey: key.has(name), isChanged, before: old && preview(old), after: now && preview(now) };
    });
  const delivered = rewrite?.op ?? row.op;
  return {
    op: delivered === row.op ? row.op : delivered === "insert" ? "entered" : "left",
    ...namesAt(bytes, row.start),
    fields,
  };
}

/** The members of the object at `at`, if there is one. A parsed object would put numeric names first. */
function membersAt(bytes: Buffer, at: number, isKept?: NameTest): Map<string, Buffer> {
  const members = new Map<string, Buffer>();
  if (bytes[at] !== OPEN_BRACE) return members;
  do {
    const name = at + 1;
    const colon = skipString(bytes, name);
    at = skipValue(bytes, colon);
    if (isKept?.(bytes, name, colon - name) === false) continue;
    members.set(JSON.parse(bytes.toString("utf8", name, colon)), bytes.subarray(colon + 1, at));
  } while (bytes[at] === COMMA);
  return members;
}

function preview(value: Buffer): ShownValue {
  if (value.length <= PREVIEW_BYTES) return { text: value.toString() };
  // The decoder holds back a character that the cut has split.
  return { text: new StringDecoder().write(value.subarray(0, PREVIEW_BYTES)), bytes: value.length };
}
