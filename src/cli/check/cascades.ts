import { Planner } from "../../capture/cascades/planner.ts";
import { describeState } from "../../capture/cascades/states.ts";
import { capacityOf } from "../../capture/cascades/store/store.ts";
import type { Capture } from "../../model/capture.ts";
import { groupBy } from "../../model/group-by.ts";
import { formatBytes } from "../../model/quantities.ts";
import { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import { estimateBytes } from "../../mysql/catalogue/tables.ts";
import type { Finding } from "../../mysql/requirements.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import { listed } from "./tables.ts";

/** Says which tables the gateway will keep copies of, and which will get notices whatever it does. */
export async function inspectCascades(query: SourceQuery, capture: Capture, storeBytes: number): Promise<Finding[]> {
  const catalogue = new Catalogue(query, capture);
  const children = await catalogue.refresh(undefined);
  if (catalogue.logsCascadedRows) return [];
  const plans = await new Planner(catalogue, capture, query).plan(children, capture.excludedColumns, storeBytes === 0);
  const captured = plans
    .filter(({ isStored, isCaptured }) => isStored && isCaptured)
    .toSorted((a, b) => (a.id < b.id ? -1 : 1));
  if (captured.length === 0) return [];

  const copied = captured.filter(({ obstacle }) => obstacle === undefined).map(({ name }) => name);
  const bytes = await estimateBytes(query, copied);
  const size = `They take about ${formatBytes(bytes)} in MySQL, and --cascade-store-size is ${formatBytes(storeBytes)}.`;
  const shortfall = bytes > capacityOf(storeBytes) ? " Raise it, or those that do not fit will get notices." : "";
  const obstructed = captured.filter(({ obstacle }) => obstacle !== undefined);
  return [
    {
      problem: `Foreign keys cascade into these tables, and this server does not log the rows that they change: ${listed(captured.map(({ name }) => name))}.`,
      advice:
        copied.length === 0
          ? undefined
          : `The gateway works those rows out from copies, which it loads at its first start. ${size}${shortfall}`,
    },
    ...[...groupBy(obstructed, (plan) => describeState(plan, undefined, undefined).why!)].map(([why, same]) => ({
      problem: `Subscribers get an "op": "cascade" notice, and no rows, for ${listed(same.map(({ name }) => name))}.`,
      advice: why,
    })),
  ];
}
