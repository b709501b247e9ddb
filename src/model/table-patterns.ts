import { foldName } from "./name-case.ts";

/** `shop.orders` or `shop.item_*`. Each half is the literal pieces that lie between its wildcards. */
export interface TablePattern {
  readonly schema: Glob;
  readonly table: Glob;
}

export type Glob = readonly string[];

const ANY: Glob = ["", ""];
/**
 * Quotes, brackets and % are left over from a shell, JSON or LIKE far more often than they are part of a name, and would
 * match nothing in silence. No backtick follows a closing one, or a mismatch would try two readings of each doubled one.
 */
const NAME = String.raw`(?:\x60(?:[^\x60]|\x60\x60)+\x60(?!\x60)|[^\x60.,\s"'[\]%])+`;
const PATHS = [2, 3].map(
  (parts) =>
    new RegExp(
      `^${Array(parts)
        .fill(`(${NAME})`)
        .join(String.raw`\s*\.\s*`)}$`,
      "u",
    ),
);
const QUOTED_OR_BARE = /`((?:[^`]|``)+)`|([^`]+)/gu;

const ALL_TABLES: TablePattern = { schema: ANY, table: ANY };

/** Splits a list as people type it: spaces and stray commas are dropped, and a comma in backticks is kept. */
export function splitList(text: string): string[] {
  return (text.match(/(?:`[^`]*`?|[^,`])+/gu) ?? []).map((item) => item.trim()).filter((item) => item !== "");
}

/** @throws SyntaxError, with a message for the person who typed it. */
export function parseTablePattern(text: string): TablePattern {
  if (text.trim() === "*") return ALL_TABLES;
  const [schema, table] = parseGlobs(text, 2) ?? [];
  if (schema === undefined || table === undefined) {
    throw new SyntaxError(
      `${JSON.stringify(text)} is not a table pattern. Write schema.table, with no quotes or brackets, * as a wildcard, and backticks around an odd name.`,
    );
  }
  return { schema, table };
}

/** The parts of a dotted name, if it has so many. */
export const parseGlobs = (text: string, parts: 2 | 3): Glob[] | undefined =>
  PATHS[parts - 2]!.exec(text.trim())?.slice(1).map(parseGlob);

/** Like `parseTablePattern`, but matches names in any case if the source does. */
export const parseTablePatterns = (texts: readonly string[], foldsNames: boolean): TablePattern[] =>
  texts.map((text) => parseTablePattern(foldsNames ? foldName(text) : text));

function parseGlob(text: string): Glob {
  const pieces = [""];
  for (const [, quoted, bare = ""] of text.matchAll(QUOTED_OR_BARE)) {
    const [first = "", ...rest] = quoted === undefined ? bare.split(/\*+/) : [quoted.replaceAll("``", "`")];
    pieces.push(`${pieces.pop()}${first}`, ...rest);
  }
  return pieces;
}

export const formatGlob = (glob: Glob): string =>
  glob.map((piece) => (/[`.,*\s"'[\]%]/u.test(piece) ? `\`${piece.replaceAll("`", "``")}\`` : piece)).join("*");

export const formatTablePattern = ({ schema, table }: TablePattern): string =>
  `${formatGlob(schema)}.${formatGlob(table)}`;

export function globMatches(glob: Glob, name: string): boolean {
  const [first = "", last = ""] = [glob[0], glob.at(-1)];
  if (glob.length === 1) return name === first;
  if (!name.startsWith(first)) return false;
  let at = first.length;
  for (const piece of glob.slice(1, -1)) {
    at = name.indexOf(piece, at);
    if (at < 0) return false;
    at += piece.length;
  }
  return name.length - last.length >= at && name.endsWith(last);
}

/** No identifier holds a NUL, so only a wildcard of `outer` can stand for one of `inner`. */
const globCovers = (outer: Glob, inner: Glob): boolean => globMatches(outer, inner.join("\0"));

function globsOverlap(a: Glob, b: Glob): boolean {
  if (a.length === 1 || b.length === 1) return globCovers(a, b) || globCovers(b, a);
  const [aFirst = "", bFirst = "", aLast = "", bLast = ""] = [a[0], b[0], a.at(-1), b.at(-1)];
  return (aFirst.startsWith(bFirst) || bFirst.startsWith(aFirst)) && (aLast.endsWith(bLast) || bLast.endsWith(aLast));
}

/** The pattern that names exactly this table, or every table of the schema. */
export const tableNamed = (schema: string, table: string | null): TablePattern => ({
  schema: [schema],
  table: table === null ? ANY : [table],
});

/** Whether the pattern names one table, with no wildcard. */
export const isExact = ({ schema, table }: TablePattern): boolean => schema.length === 1 && table.length === 1;

/** Whether every table that `inner` matches is matched by `outer` too. */
export const covers = (outer: TablePattern, inner: TablePattern): boolean =>
  globCovers(outer.schema, inner.schema) && globCovers(outer.table, inner.table);

/** Whether some table could match both. */
export const overlaps = (a: TablePattern, b: TablePattern): boolean =>
  globsOverlap(a.schema, b.schema) && globsOverlap(a.table, b.table);
