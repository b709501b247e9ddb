import { closest, distance } from "fastest-levenshtein";

const FEW = 12;

/** The valid name that is most like a typed one, if there is any. */
export const nearestName = (name: string, valid: readonly string[]): string | undefined =>
  valid.find((one) => one.toLowerCase() === name.toLowerCase()) ?? closest(name.slice(0, 200), valid);

/** Says that a name is unknown, and which valid one is most like it. If none is close and they are few, lists them. */
export function unknownName(kind: string, name: string, valid: readonly string[]): string {
  const typed = name.slice(0, 100);
  const nearest = closest(typed, valid);
  const isFar = distance(typed, nearest) >= Math.max(typed.length, nearest.length) / 2;
  const hint = isFar && valid.length <= FEW ? `Use one of ${valid.join(", ")}.` : `Did you mean ${nearest}?`;
  return `Unknown ${kind} ${JSON.stringify(typed)}. ${hint}`;
}
