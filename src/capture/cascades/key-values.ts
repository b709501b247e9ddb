import { readCollationWeights } from "../../mysql/catalogue/collation-weights.ts";
import type { ColumnDescription } from "../../mysql/catalogue/tables.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { Doubt } from "./doubt.ts";
import { fromBytes, toBytes } from "./rows.ts";

/** Gives one text for all the values, as JSON, that InnoDB takes for the same in a foreign key. */
export type Normalize = (value: string) => string;

/** These weigh each character on its own. Those for one language have contractions, such as the Czech "ch". */
const WEIGHED_COLLATION =
  /^(?:utf8(?:mb[34])?_(?:(?:general|unicode|unicode_520|0900_a[is])_c[is])|(?:latin1|ascii)_(?:swedish|general)_c[is])$/;
const BINARY_COLLATION = /^(?:utf8(?:mb[34])?|latin1|ascii)(?:_0900)?_bin$/;
const REPLACEMENT_CHARACTER = 0xfffd;
const [FIRST_SYMBOL, FIRST_SURROGATE, SURROGATES] = [0x20, 0xd800, 0x800];

const asItIs: Normalize = (value) => value;
const withoutPadding: Normalize = (value) => `${trimEnd(value.slice(0, -1), " ")}"`;

function trimEnd(text: string, last: string): string {
  let end = text.length;
  while (text[end - 1] === last) end--;
  return text.slice(0, end);
}

/** Strings of one kind may differ in length. InnoDB pads a CHAR and a BINARY, so they match no other kind exactly. */
const kindOf = ({ type, collation }: ColumnDescription): string =>
  `${type.replace(/^(\w*int|char|varchar|varbinary)\(\d+\)| zerofill$/g, "$1")} ${collation}`;

/** Knows how the values of a key compare. A collation's weights are asked of the server once. */
export class KeyValues {
  readonly #query: SourceQuery;
  readonly #byCollation = new Map<string, Normalize>();

  constructor(query: SourceQuery) {
    this.#query = query;
  }

  /** @throws Doubt if it cannot tell which of their values match. */
  async normalizerFor(child: ColumnDescription, parent: ColumnDescription): Promise<Normalize> {
    const { type, collation } = child;
    if (kindOf(child) !== kindOf(parent) || /^(?:float|double)/.test(type)) throw new Doubt("key_type");
    if (collation === null || /^(?:enum|set)/.test(type)) return asItIs;
    const isPadded = !collation.includes("_0900_");
    if (BINARY_COLLATION.test(collation)) return isPadded ? withoutPadding : asItIs;
    if (!WEIGHED_COLLATION.test(collation)) throw new Doubt("collation");
    if (!this.#byCollation.has(collation)) {
      const weights = await readCollationWeights(this.#query, collation).catch(() => {
        throw new Doubt("collation");
      });
      this.#byCollation.set(collation, byWeights(weights, collation, isPadded));
    }
    return this.#byCollation.get(collation)!;
  }
}

/**
 * A character has any number of weights on each of up to three levels: letter, accent and case. Each distinct weight gets
 * a symbol, in the order of the characters, so that ASCII text stays as short as it is.
 */
function byWeights(weights: Map<number, string>, collation: string, isPadded: boolean): Normalize {
  const oneWeight = collation.startsWith("utf8") ? /.{4}/g : /.{2}/g;
  const levelCount = collation.endsWith("_as_cs") ? 3 : collation.endsWith("_as_ci") ? 2 : 1;
  const symbols = new Map<string, string>();
  const symbolOf = (weight: string): string => {
    const point = FIRST_SYMBOL + symbols.size;
    if (!symbols.has(weight))
      symbols.set(weight, String.fromCodePoint(point + (point < FIRST_SURROGATE ? 0 : SURROGATES)));
    return symbols.get(weight)!;
  };
  // Bytes that are no character reach us as this one too.
  weights.delete(REPLACEMENT_CHARACTER);
  const levels = Array.from({ length: levelCount }, () => new Map<number, string>());
  for (const [point, hex] of weights) {
    const texts = levels.map(() => "");
    let level = 0;
    for (const weight of hex.match(oneWeight) ?? []) {
      if (levelCount > 1 && weight === "0000") level++;
      else texts[level] += symbolOf(weight);
    }
    levels.forEach((own, i) => own.set(point, texts[i]!));
  }

  const space = levels[0]!.get(" ".codePointAt(0)!)!;
  return (value) => {
    const text: string = JSON.parse(fromBytes(value));
    let key = "=";
    for (const level of levels) {
      let own = "";
      for (const letter of text) {
        const symbol = level.get(letter.codePointAt(0)!);
        if (symbol === undefined) throw new Doubt("collation");
        own += symbol;
      }
      key += `${isPadded ? trimEnd(own, space) : own}\v`;
    }
    return toBytes(key);
  };
}
