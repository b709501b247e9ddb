import type { SourceQuery } from "../source-query.ts";

/** The Basic Multilingual Plane without its surrogates, and the block that holds emoji. */
const CHARACTERS = `
  WITH RECURSIVE bytes (n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM bytes WHERE n < 511),
  characters AS (
    SELECT high.n * 256 + low.n AS point, CHAR(high.n * 256 + low.n USING utf32) AS letter FROM bytes high, bytes low
    WHERE low.n < 256 AND (high.n < 216 OR high.n BETWEEN 224 AND 255 OR high.n >= 496))`;

/**
 * What each character weighs in a collation, in hexadecimal, by code point. Those that its character set lacks are left out.
 * @param collation As the catalogue spells it.
 */
export async function readCollationWeights(query: SourceQuery, collation: string): Promise<Map<number, string>> {
  const stored = `CONVERT(letter USING ${collation.split("_")[0]})`;
  const [row] = await query(
    `${CHARACTERS} SELECT GROUP_CONCAT(point, ' ', HEX(WEIGHT_STRING(${stored} COLLATE ${collation}))) AS weights
     FROM characters WHERE HEX(CONVERT(${stored} USING utf32)) = HEX(letter)`,
  );
  const pairs = String(row!.weights)
    .split(",")
    .map((pair) => pair.split(" "));
  return new Map(pairs.map(([point, weight]) => [Number(point), weight!] as const).toSorted(([a], [b]) => a - b));
}
