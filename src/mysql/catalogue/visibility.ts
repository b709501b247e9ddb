import type { Capture } from "../../model/capture.ts";
import { isExact, parseTablePattern } from "../../model/table-patterns.ts";
import type { Grants } from "../grants.ts";
import { quoted } from "../sql/quoting.ts";

/** The parts of the capture that no grant covers, as GRANT would name them. The catalogue leaves them out in silence. */
export function unseenParts(grants: Grants, capture: Capture): string[] {
  const ungranted = capture.spec.include.map(parseTablePattern).flatMap((pattern) => {
    // No name holds a NUL, so only a wildcard in a grant can cover one in the capture.
    const schema = pattern.schema.join("\0\0");
    const table = isExact(pattern) ? pattern.table.join() : undefined;
    if (grants.sees(schema, table)) return [];
    return pattern.schema.length > 1 ? "*.*" : `${quoted(schema)}.${table === undefined ? "*" : quoted(table)}`;
  });
  const revoked = grants.revoked.filter((schema) => capture.has(schema, null) && !grants.sees(schema));
  return [...new Set([...ungranted, ...revoked.map((schema) => `${quoted(schema)}.*`)])];
}
