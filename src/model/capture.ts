import { crc32 } from "node:zlib";
import { covers, formatTablePattern, overlaps, parseTablePattern, tableNamed } from "./table-patterns.ts";
import type { TablePattern } from "./table-patterns.ts";

/** A capture as it is configured and stored. */
export interface CaptureSpec {
  readonly include: readonly string[];
  readonly exclude: readonly string[];
}

const SYSTEM_SCHEMAS = ["mysql", "sys", "information_schema", "performance_schema"].map((schema) =>
  tableNamed(schema, null),
);

const isSystem = (pattern: TablePattern): boolean => SYSTEM_SCHEMAS.some((system) => covers(system, pattern));

/** A wildcard never stands for a system schema. */
const mayReach = (included: TablePattern, pattern: TablePattern): boolean => !isSystem(pattern) || isSystem(included);

const canonical = (patterns: readonly TablePattern[]): string[] =>
  [...new Set(patterns.map(formatTablePattern))].toSorted();

/** Which tables the gateway reads. A system schema is captured only by a pattern that names it outright. */
export class Capture {
  readonly spec: CaptureSpec;
  /** Stands for this capture in checkpoints. */
  readonly digest: number;
  readonly #include: readonly TablePattern[];
  readonly #exclude: readonly TablePattern[];

  constructor({ include = [], exclude = [] }: Partial<CaptureSpec> = {}) {
    this.#include = (include.length > 0 ? include : ["*"]).map(parseTablePattern);
    const unnamed = SYSTEM_SCHEMAS.filter((system) => !this.#include.some((pattern) => covers(system, pattern)));
    this.#exclude = [...exclude.map(parseTablePattern), ...unnamed];
    this.spec = { include: canonical(this.#include), exclude: canonical(this.#exclude) };
    this.digest = crc32(JSON.stringify(this.spec));
  }

  /** With a null table: whether any table of the schema could be captured. */
  has(schema: string, table: string | null): boolean {
    return this.touches(tableNamed(schema, table));
  }

  /** Whether the pattern could match a captured table. */
  touches(pattern: TablePattern): boolean {
    return this.#includesOf(pattern).length > 0;
  }

  /** Whether this capture could hold a table that matches the pattern and that `earlier` left out. Errs towards yes. */
  widens(earlier: Capture, pattern: TablePattern): boolean {
    return this.#includesOf(pattern).some(
      (included) =>
        !earlier.#include.some((old) => mayReach(old, included) && (covers(old, included) || covers(old, pattern))) ||
        earlier.#exclude.some((old) => overlaps(old, included) && overlaps(old, pattern) && !this.#excludes(old)),
    );
  }

  #includesOf(pattern: TablePattern): TablePattern[] {
    if (this.#excludes(pattern)) return [];
    return this.#include.filter(
      (included) => overlaps(included, pattern) && mayReach(included, pattern) && !this.#excludes(included),
    );
  }

  #excludes(pattern: TablePattern): boolean {
    return this.#exclude.some((excluded) => covers(excluded, pattern));
  }
}
