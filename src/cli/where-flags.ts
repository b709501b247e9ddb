import { z } from "zod";
import { filterSpecSchema } from "../feed/filters/filter-spec.ts";
import type { FilterSpec } from "../feed/filters/filter-spec.ts";
import { parseOptions } from "../server/config/config.ts";

/** A repeated `--where` adds conditions, as a repeated parameter does. To keep only the last would let more through. */
export function whereOf(texts: readonly string[], flag: "where" | "filter"): FilterSpec["where"] {
  if (texts.length === 0) return undefined;
  return parseOptions(z.object({ [flag]: filterSpecSchema.shape.where }), { [flag]: texts })[flag];
}
