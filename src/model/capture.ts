import { crc32 } from "node:zlib";
import { ExcludedColumns } from "./excluded-columns.ts";
import { foldName } from "./name-case.ts";
import { covers, formatTablePattern, overlaps, parseTablePatterns, tableNamed } from "./table-patterns.ts";
import type { TablePattern } from "./table-patterns.ts";
import { leavesOut } from "./twins.ts";

/** A capture as it is configured and stored. */
export interface CaptureSpec {
  readonly include: readonly string[];
  readonly exclude: readonly string[];
  /** Patterns for columns whose values are left out. Absent if there are none. */
  readonly excludeColumns?: readonly string[];
  /** Whether the source takes names in any case, and logs them in lower case. Absent if it does not. */
  readonly foldsNames?: boolean;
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
  /** Stands for the captured tables in checkpoints. */
  readonly digest: number;
  readonly foldsNames: boolean;
  /** As configured. The log's state adds the names that renames have led to. */
  readonly excludedColumns: ExcludedColumns;
  readonly #include: readonly TablePattern[];
  readonly #exclude: readonly TablePattern[];

  constructor({ include = [], exclude = [], excludeColumns = [], foldsNames = false }: Partial<CaptureSpec> = {}) {
    this.foldsNames = foldsNames;
    this.#include = parseTablePatterns(include.length > 0 ? include : ["*"], foldsNames);
    const unnamed = SYSTEM_SCHEMAS.filter((system) => !this.#include.some((pattern) => covers(system, pattern)));
    this.#exclude = [...parseTablePatterns(exclude, foldsNames), ...unnamed];
    this.excludedColumns = new ExcludedColumns(excludeColumns.map((pattern) => this.spell(pattern)));
    const patterns = {
      include: canonical(this.#include),
      exclude: canonical(this.#exclude),
      ...(excludeColumns.length > 0 && { excludeColumns: this.excludedColumns.patterns }),
    };
    this.spec = foldsNames ? { ...patterns, foldsNames } : patterns;
    this.digest = crc32(JSON.stringify(patterns));
  }

  /** What a capture that an operator configured means on a source that does, or does not, fold names. */
  on({ foldsNames }: { readonly foldsNames: boolean }): Capture {
    return new Capture({ ...this.spec, foldsNames });
  }

  /** A name from the source's catalogue, as its binary log and every message spell it. */
  spell(name: string): string {
    return this.foldsNames ? foldName(name) : name;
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
    const excludedBefore = parseTablePatterns(earlier.spec.exclude, this.foldsNames);
    return this.#includesOf(pattern).some(
      (included) =>
        !earlier.#include.some((old) => mayReach(old, included) && (covers(old, included) || covers(old, pattern))) ||
        excludedBefore.some((old) => overlaps(old, included) && overlaps(old, pattern) && !this.#excludes(old)),
    );
  }

  #includesOf(pattern: TablePattern): TablePattern[] {
    if (this.#excludes(pattern)) return [];
    return this.#include.filter(
      (included) => overlaps(included, pattern) && mayReach(included, pattern) && !this.#excludes(included),
    );
  }

  #excludes(pattern: TablePattern): boolean {
    return this.#exclude.some((excluded) => leavesOut(excluded, pattern));
  }
}
