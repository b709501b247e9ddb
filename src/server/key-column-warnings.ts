import type { Logger } from "pino";
import type { Log } from "../log/log.ts";
import { matchesColumn } from "../model/column-patterns.ts";
import { displayName } from "../model/table-name.ts";
import { keyColumnKept } from "../mysql/exclusion-problems.ts";

/** Warns, once for each, of the key columns that a wildcard in `--exclude-columns` would otherwise cover. */
export function warnOfKeyColumns(log: Log, logger: Logger): void {
  const warned = new Set<string>();
  let seen: number | undefined;
  log.on("advance", () => {
    const { excluded, tables, end } = log;
    if (excluded.isEmpty) return;
    const records =
      seen === undefined ? tables.recordsAt(end) : tables.between(seen, end).flatMap((written) => written.records);
    seen = end;
    for (const record of records) {
      const wildcards = excluded.of(record).filter(({ isExact }) => !isExact);
      for (const name of record.shape?.key ?? []) {
        const exclusion = wildcards.find((one) => matchesColumn(one, name));
        const column = `${displayName(record)}.${name}`;
        if (exclusion === undefined || warned.has(column)) continue;
        warned.add(column);
        logger.warn(keyColumnKept(exclusion.origin, column));
      }
    }
  });
}
