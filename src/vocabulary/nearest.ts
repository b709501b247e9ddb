import { closest } from "fastest-levenshtein";

/** Says that a name is unknown, and which valid one is most like it. */
export const unknownName = (kind: string, name: string, valid: readonly string[]): string =>
  `Unknown ${kind} ${JSON.stringify(name.slice(0, 100))}. Did you mean ${closest(name.slice(0, 100), valid)}?`;
