import { formatBytes, formatCount, formatDuration } from "../model/quantities.ts";
import type { PublisherStatus, Status } from "../model/status.ts";
import { Chart } from "./chart.ts";
import { element, fill, paragraph, part, styled, table } from "./dom.ts";
import type { Content } from "./dom.ts";
import { clockTime, skippedGtids, skippedTables } from "./wording.ts";

const LISTED_SUBSCRIBERS = 5;

const throughputChart = new Chart(part("throughput-chart", SVGSVGElement), 5);
const lagChart = new Chart(part("lag-chart", SVGSVGElement), 1000);
let previous: { at: number; changes: number } | undefined;

export function showStatus(status: Status): void {
  const { lagMs, log, budgets } = status;
  showThroughput(status.totals);
  if (lagMs !== null) lagChart.add(lagMs);
  fill("lag", lagMs === null ? "–" : formatDuration(lagMs));
  fill("lag-note", lagMs === null ? "Not known yet" : `Peak ${formatDuration(lagChart.peak)}`);

  fill("log", formatBytes(log.bytes));
  fill("log-use", gauge("Limit", log.bytes, log.maxBytes, formatBytes(log.maxBytes)));
  // The bar moves while its label stays the same.
  part("log-use").querySelector("progress")!.value = log.bytes;
  fill("log-note", `Reaches back ${formatDuration(log.ageMs)}`);
  const { commandRetries: retries, reconnectCycles: cycles } = budgets;
  fill("budgets", gauge("Retries", retries.used, retries.max), gauge("Reconnects", cycles.used, cycles.max));

  part("publisher-card").hidden = status.publisher === undefined;
  if (status.publisher) fill("publisher", ...publisherSummary(status.publisher));
  fill("subscribers", ...subscriberList(status.subscribers));
  part("gaps-card").hidden = status.gaps.length === 0;
  fill("gaps", gapList(status.gaps));
  // Text that is being selected must hold still.
  const selection = getSelection();
  if (selection?.isCollapsed === false && part("position").contains(selection.anchorNode)) return;
  fill("checkpoint", status.checkpoint ?? "none yet");
  fill("gtid-set", status.gtidSet || "empty");
}

function showThroughput({ changes }: Status["totals"]): void {
  const at = performance.now();
  // A restarted gateway counts from zero again.
  if (previous && changes >= previous.changes) {
    const rate = ((changes - previous.changes) * 1000) / (at - previous.at);
    throughputChart.add(rate);
    fill("throughput", formatCount(rate));
  }
  previous = { at, changes };
  fill("throughput-note", `Peak ${formatCount(throughputChart.peak)} · ${formatCount(changes)} in all`);
}

const gauge = (name: string, value: number, max: number, text = `${value} of ${max}`): HTMLElement =>
  element("label", { className: "gauge" }, name, styled("muted", text), element("progress", { max: max || 1, value }));

const publisherSummary = ({ stream, state, problem = "", lagBytes }: PublisherStatus): Content[] => [
  table(["Stream", "State", "Behind"], [[stream, state, lagBytes === 0 ? "up to date" : formatBytes(lagBytes)]]),
  paragraph("problem", problem),
];

function subscriberList({ total, ws, sse, poll, slowest }: Status["subscribers"]): Content[] {
  if (total === 0) return [styled("muted", "None just now.")];
  const rows = slowest
    .slice(0, LISTED_SUBSCRIBERS)
    .map(({ transport, since, lagBytes }) => [transport, clockTime(since), formatBytes(lagBytes)]);
  const counts = `${formatCount(ws)} WebSocket · ${formatCount(sse)} SSE · ${formatCount(poll)} polling`;
  return [element("p", {}, counts), table(["Slowest", "Since", "Behind"], rows)];
}

function gapList(gaps: Status["gaps"]): Content {
  const rows = gaps.toReversed().map((gap) => [clockTime(gap.at), gap.reason, skippedGtids(gap), skippedTables(gap)]);
  return table(["Accepted", "Halt", "Skipped", "Tables"], rows);
}
