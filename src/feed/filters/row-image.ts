import { LRUCache } from "lru-cache";
import { COMMA } from "../../model/bytes/ascii.ts";
import { findMember, holdsAt, skipString, skipValue } from "../../model/layout/json-scan.ts";
import { canonicalValue } from "./value-types.ts";
import type { ValueType } from "./value-types.ts";

/* Reads the columns of a row's `before` or `after`, which is the JSON object at `image`. */

/** Up to so many, comparing bytes beats making a string to look up. */
const FEW_NAMES = 32;

const namesAsJson = new LRUCache<string, Buffer>({ maxSize: 1 << 20, sizeCalculation: (name) => name.length + 100 });

export function nameAsJson(column: string): Buffer {
  let name = namesAsJson.get(column);
  if (name === undefined) namesAsJson.set(column, (name = Buffer.from(JSON.stringify(column))));
  return name;
}

/** The column's canonical text, or undefined if the image lacks it. @param name As `nameAsJson` gives it. */
export function valueIn(bytes: Buffer, image: number, name: Buffer, type: ValueType): string | undefined {
  const at = findMember(bytes, image, name);
  return at < 0 ? undefined : canonicalValue(type, bytes, at, skipValue(bytes, at));
}

/** Whether two images of one row differ in any byte of the columns. */
export function differIn(bytes: Buffer, before: number, after: number, isWatched: NameTest): boolean {
  do {
    const [start, otherStart] = [before + 1, after + 1];
    [before, after] = [skipValue(bytes, start), skipValue(bytes, otherStart)];
    if (!isWatched(bytes, start, skipString(bytes, start) - start)) continue;
    if (bytes.compare(bytes, start, before, otherStart, after) !== 0) return true;
  } while (bytes[before] === COMMA);
  return false;
}

/** Tests a name, as JSON, that lies at `at`. */
export type NameTest = (bytes: Buffer, at: number, length: number) => boolean;

/** Whether a name is one of these. */
export function nameTest(columns: readonly string[]): NameTest {
  if (columns.length > FEW_NAMES) {
    const names = new Set(columns.map((column) => JSON.stringify(column)));
    return (bytes, at, length) => names.has(bytes.toString("utf8", at, at + length));
  }
  const byLength: Buffer[][] = [];
  for (const name of columns.map(nameAsJson)) (byLength[name.length] ??= []).push(name);
  return (bytes, at, length) => byLength[length]?.some((name) => holdsAt(bytes, at, name)) === true;
}

export function columnsIn(bytes: Buffer, image: number): string[] {
  const names: string[] = [];
  do {
    names.push(JSON.parse(bytes.toString("utf8", image + 1, skipString(bytes, image + 1))));
    image = skipValue(bytes, image + 1);
  } while (bytes[image] === COMMA);
  return names;
}
