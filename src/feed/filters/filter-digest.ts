import { crc32 } from "node:zlib";
import { unquote } from "./column-names.ts";
import type { Filter } from "./filter.ts";
import { isObject } from "./where-parser.ts";

/**
 * Stands for a request and its token's scope in checkpoints, so what it gives for a filter must never change. It is the
 * same for filters that differ only in the order of their lists and members.
 */
export function digestOf({ request, scope, ops }: Filter): number {
  const narrows = request.columns?.length && !request.columns.includes("*");
  const columns = (narrows ? request.columns : scope?.columns)?.map(unquote);
  const parts: unknown[] = [request.tables, ops, columns, request.where, scope?.tables, scope?.columns, scope?.where];
  // These count only where they are used, so that checkpoints from before they existed keep their digest.
  if (request.changed?.length || scope?.filter) parts.push(request.changed, scope?.filter);
  return crc32(JSON.stringify(parts.map(unordered)));
}

function unordered(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return value;
  const items = Array.isArray(value) ? value : Object.entries(value).map(([name, held]) => [`${name}=`, held]);
  return items.map((item) => (isObject(item) ? sortedJson(item) : JSON.stringify(unordered(item)))).toSorted();
}

/**
 * Spells an object of operators. `unordered` would escape its own output again at each level, doubling its length each
 * time.
 */
function sortedJson(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(sortedJson).toSorted().join()}]`;
  if (!isObject(value)) return JSON.stringify(value);
  const members = Object.entries(value).map(([name, held]) => `${JSON.stringify(name)}:${sortedJson(held)}`);
  return `{${members.toSorted().join()}}`;
}
