import type { CascadeStatus } from "../model/cascade-status.ts";
import type { AcceptedGap, Loss } from "../model/gap.ts";
import { counted, formatBytes, formatCount, formatDuration } from "../model/quantities.ts";
import type { ResumeChoices } from "../model/resume-choices.ts";
import type { ConsumerStatus, DeadLetterStatus, HaltRecord, PublisherStatus, Status } from "../model/status.ts";
import { displayName } from "../model/table-name.ts";

type Line = readonly [label: string, text: string];

const LISTED_TABLES = 20;

function aligned(lines: readonly Line[]): string {
  const width = Math.max(...lines.map(([label]) => label.length));
  return lines.map(([label, text]) => `${label.padEnd(width)}  ${text}`).join("\n");
}

export const numbered = (items: readonly string[]): string =>
  items.map((item, index) => `${index + 1}.`.padEnd(4) + item).join("\n\n");

export function describeHalt({
  id,
  reason,
  message,
  at,
  loss,
  remedy,
  details: { unmet, ...details },
  choices = [],
  skips,
}: HaltRecord & Partial<ResumeChoices>): string {
  const facts = Object.entries({ id, ...details }).map(([name, value]): Line => [
    `  ${name}`,
    [value].flat().join(", "),
  ]);
  const skipped = skips && describeLoss(skips);
  const needsGap = choices.includes("acceptGap") && !choices.includes("retry");
  return [
    `The feed halted at ${at} (${reason}): ${message}`,
    aligned(facts),
    typeof unmet === "object" && `Fix these on the MySQL server:\n\n${numbered(unmet)}`,
    `Is data lost? ${loss}`,
    skipped && `A gap would skip: ${skipped}`,
    `What to do: ${remedy}`,
    needsGap && "With the gateway's present settings, a resume without --accept-gap would halt at the same place.",
  ]
    .filter(Boolean)
    .join("\n\n");
}

export function describeStatus(status: Status): string {
  const { state, problem, upToDate, lagMs, budgets, log, totals, subscribers } = status;
  const { commandRetries: retries, reconnectCycles: cycles } = budgets;
  return aligned([
    ["State", state === "streaming" ? `streaming, ${upToDate ? "up to date" : "but behind"}` : state],
    ...(problem && state !== "halted" ? [["Problem", problem] as const] : []),
    ["Lag", lagMs === null ? "unknown" : formatDuration(lagMs)],
    ["Checkpoint", status.checkpoint ?? "none yet"],
    ["GTID set", status.gtidSet || "empty"],
    ["Log", `${formatBytes(log.bytes)} of ${formatBytes(log.maxBytes)}, reaching back ${formatDuration(log.ageMs)}`],
    ["Since start", `${formatCount(totals.transactions)} transactions, ${formatCount(totals.changes)} changes`],
    ["Budgets", `${retries.used} of ${retries.max} retries, ${cycles.used} of ${cycles.max} reconnects used`],
    ["Subscribers", `${subscribers.total} (${subscribers.ws} ws, ${subscribers.sse} sse, ${subscribers.poll} poll)`],
    ...(status.publisher ? [describePublisher(status.publisher)] : []),
    ...(status.cascades ? describeCascades(status.cascades) : []),
    ...status.consumers.map((consumer): Line => ["Consumer", `${consumer.name}: ${describeConsumer(consumer)}`]),
    ...status.gaps.map(describeGap),
  ]);
}

/** The tables whose cascades arrive as rows are only counted. */
function describeCascades({ tables, storeBytes }: CascadeStatus): Line[] {
  const others = tables.filter(({ state }) => state !== "rows");
  const summary = `rows for ${tables.length - others.length} of ${tables.length} tables, from a store of ${formatBytes(storeBytes)}`;
  const listed = others
    .slice(0, LISTED_TABLES)
    .map(({ schema, table, state, why }) => oneLine(`${schema}.${table}: ${state}. ${why}`));
  return tables.length === 0 ? [] : [summary, ...listed].map((text) => ["Cascades", text]);
}

function describeLoss({ gtids, tables, tablesComplete }: Loss): string {
  const names = tables?.map(displayName).join(", ");
  const changes = names && `changes to ${oneLine(names)}${tablesComplete ? "" : " and perhaps others"}`;
  return [gtids, changes].filter(Boolean).join(", with ");
}

function describeGap(gap: AcceptedGap): Line {
  const skipped = describeLoss(gap);
  return ["Gap", `${gap.at}: ${gap.reason}${skipped && `; skipped ${skipped}`}`];
}

function describePublisher({ stream, state, problem, lagBytes }: PublisherStatus): Line {
  const lag = lagBytes === 0 ? "up to date" : `${formatBytes(lagBytes)} behind`;
  return ["Publisher", `${stream}: ${state}, ${lag}${problem ? `. ${problem}` : ""}`];
}

/** A handler's error, like a table's name, may hold anything, and must not move the cursor or begin a line. */
const oneLine = (text: string): string => text.replaceAll(/\p{Cc}+/gu, " ");

function describeConsumer({ lagBytes, lagMs, webhook, deadLetters, lastError }: ConsumerStatus): string {
  const { attempts, checkpoint, since, message } = lastError ?? {};
  const tried = attempts ? `, ${counted(attempts, "attempt")} at ${checkpoint}` : "";
  return [
    lagBytes === 0 ? "up to date" : `${formatBytes(lagBytes)} and ${formatDuration(lagMs)} behind`,
    webhook && `posts to ${webhook}`,
    deadLetters > 0 && counted(deadLetters, "dead letter"),
    message && `failing since ${since}${tried}: ${oneLine(message)}`,
  ]
    .filter(Boolean)
    .join("; ");
}

export const describeConsumers = (consumers: readonly ConsumerStatus[]): string =>
  aligned(consumers.map((consumer) => [consumer.name, describeConsumer(consumer)]));

export function describeDeadLetter({ id, at, error, retrying, messages }: DeadLetterStatus): string {
  const changes = messages.flatMap((message) => ("changes" in message ? message.changes : []));
  const tables = [...new Set(changes.map(({ schema, table }) => `${schema}.${table}`))].join(", ");
  const what = `${counted(changes.length, "change")} to ${tables}`;
  return oneLine(`${id}  ${at}  ${what}${retrying ? ", being retried" : ""}: ${error}`);
}
