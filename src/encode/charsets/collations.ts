import { createRequire } from "node:module";
import { Undecodable } from "../../model/bytes/byte-reader.ts";
import { Kind, writtenBy } from "../format.ts";
import type { Format } from "../format.ts";
import { putUtf8 } from "../text.ts";
import type { ValueWriter } from "../value-writer.ts";
import { codePageCharset } from "./code-page.ts";
import type { CodePage } from "./code-page.ts";
// Naming the file here is what has the compiler copy it. It is loaded only if a column needs it.
import type generatedPages from "./generated/code-pages.json";
import COLLATION_IDS from "./generated/collation-ids.json" with { type: "json" };
import { transcoder } from "./transcoder.ts";
import { WIDE_CHARSETS } from "./unicode.ts";

export const BINARY_COLLATION = 63;

const CHARSET_NAMES = new Map(Object.entries(COLLATION_IDS).flatMap(([name, ids]) => ids.map((id) => [id, name])));

/** Binary is here for the labels of an ENUM or a SET, which are text whatever their column says. */
const writers = new Map(["utf8mb4", "utf8mb3", "binary"].map((name) => [name, putUtf8]));

export function charsetOf(collation: number): string {
  const name = CHARSET_NAMES.get(collation);
  if (name === undefined) throw new Undecodable(`collation ${collation} is not known`);
  return name;
}

/** Writes text of the collation as a JSON string, converted as the server converts it to utf8mb4. */
export const textWriter = (collation: number): ValueWriter => charsetWriter(charsetOf(collation));

export const isCharset = (name: string): boolean => Object.hasOwn(COLLATION_IDS, name);

export function charsetWriter(name: string): ValueWriter {
  const writer = writers.get(name) ?? transcoder(WIDE_CHARSETS[name] ?? codePageCharset(loadCodePages()[name]!));
  writers.set(name, writer);
  return writer;
}

export function textFormat(collation: number): Format {
  const write = textWriter(collation);
  return write === putUtf8 ? { kind: Kind.UTF8 } : writtenBy(write);
}

function loadCodePages(): Readonly<Record<string, CodePage>> {
  const pages: typeof generatedPages = createRequire(import.meta.url)("./generated/code-pages.json");
  return pages;
}
