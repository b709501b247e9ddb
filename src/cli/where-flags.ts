import { filterSpecSchema } from "../feed/filters/filter-spec.ts";
import type { FilterSpec } from "../feed/filters/filter-spec.ts";
import { parseOptions } from "../server/config/config.ts";

/** A repeated `--where` adds conditions, as a repeated parameter does. To keep only the last would let more through. */
export const whereOf = (texts: readonly string[]): FilterSpec["where"] =>
  texts.length === 0 ? undefined : parseOptions(filterSpecSchema, { where: texts }).where;
