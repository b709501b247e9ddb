import { Counter, Gauge, Registry } from "prom-client";
import { METRICS } from "./metrics.ts";
import type { Observation } from "./metrics.ts";

/** Prometheus text for one moment. The registry is new each time, so a deleted consumer leaves no series behind. */
export function expose(seen: Observation): Promise<string> {
  const registry = new Registry();
  for (const [name, metric] of Object.entries(METRICS)) {
    const { help, label } = metric;
    const create = (): Counter | Gauge =>
      new (name.endsWith("_total") ? Counter : Gauge)({
        name,
        help,
        labelNames: label ? [label] : [],
        registers: [registry],
      });
    if (metric.label === undefined) {
      const value = metric.read(seen);
      if (value !== null) create().inc(value);
    } else {
      const series = create();
      for (const [labelValue, value] of metric.read(seen)) series.labels(labelValue).inc(value);
    }
  }
  return registry.metrics();
}
