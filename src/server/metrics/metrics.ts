import { CASCADE_REASONS, CASCADE_STATES } from "../../model/cascade-status.ts";
import { HALTS } from "../../model/halts.ts";
import { stateSchema } from "../../model/messages.ts";
import { publisherStateSchema } from "../../model/status.ts";
import type { ConsumerStatus, Status } from "../../model/status.ts";

export interface Observation extends Status {
  /** How often each reason has halted the feed in this process. */
  readonly halts: ReadonlyMap<string, number>;
}

/** A counter if its name ends in `_total`, else a gauge. */
type Metric = { readonly help: string } & (
  | { readonly label?: undefined; read(seen: Observation): number | null }
  | { readonly label: string; read(seen: Observation): (readonly [label: string, value: number])[] }
);

const REASONS = Object.keys(HALTS);

const perConsumer = (help: string, read: (consumer: ConsumerStatus) => number): Metric => ({
  help,
  label: "consumer",
  read: ({ consumers }) => consumers.map((consumer) => [consumer.name, read(consumer)]),
});

const perBudget = (help: string, side: "used" | "max"): Metric => ({
  help,
  label: "budget",
  read: ({ budgets }) => [
    ["command_retries", budgets.commandRetries[side]],
    ["reconnect_cycles", budgets.reconnectCycles[side]],
  ],
});

const tally = (labels: readonly string[], items: readonly (string | undefined)[]): [string, number][] =>
  labels.map((label) => [label, items.filter((item) => item === label).length]);

/** Every metric. The table in docs/operations.md is generated from these. */
export const METRICS: Record<string, Metric> = {
  tailrace_state: {
    help: "1 for the present state, 0 for the others.",
    label: "state",
    read: (seen) => stateSchema.options.map((state) => [state, Number(state === seen.state)]),
  },
  tailrace_halted: {
    help: "1 for the reason of the present halt, 0 for the others.",
    label: "reason",
    read: (seen) => REASONS.map((reason) => [reason, Number(reason === seen.reason)]),
  },
  tailrace_halts_total: {
    help: "Halts, one that was stored before the start included.",
    label: "reason",
    read: ({ halts }) => REASONS.map((reason) => [reason, halts.get(reason) ?? 0]),
  },
  tailrace_up_to_date: {
    help: "1 while the log has what the source had a few seconds ago.",
    read: ({ upToDate }) => Number(upToDate),
  },
  tailrace_lag_seconds: {
    help: "How far the log may be behind the source. Absent until that is known.",
    read: ({ lagMs }) => (lagMs === null ? null : lagMs / 1000),
  },
  tailrace_budget_used: perBudget("Failures counted against each budget.", "used"),
  tailrace_budget_max: perBudget("The failures that each budget allows.", "max"),
  tailrace_transactions_total: { help: "Transactions written to the log.", read: ({ totals }) => totals.transactions },
  tailrace_changes_total: { help: "Changes written to the log.", read: ({ totals }) => totals.changes },
  tailrace_log_written_bytes_total: { help: "Bytes written to the log.", read: ({ totals }) => totals.bytes },
  tailrace_log_bytes: { help: "The size of the log.", read: ({ log }) => log.bytes },
  tailrace_log_max_bytes: { help: "The size that retention allows.", read: ({ log }) => log.maxBytes },
  tailrace_log_age_seconds: { help: "The age of the oldest segment.", read: ({ log }) => log.ageMs / 1000 },
  tailrace_log_gaps: { help: "Accepted gaps that the log still holds.", read: ({ gaps }) => gaps.length },
  tailrace_subscribers: {
    help: "Open streams and waiting pages.",
    label: "transport",
    read: ({ subscribers: { ws, sse, poll } }) => Object.entries({ ws, sse, poll }),
  },
  tailrace_slowest_subscriber_lag_bytes: {
    help: "How much of the log the slowest subscriber has yet to read.",
    read: ({ subscribers }) => subscribers.slowest[0]?.lagBytes ?? 0,
  },
  tailrace_consumer_lag_bytes: perConsumer("How much of the log lies past the consumer.", ({ lagBytes }) => lagBytes),
  tailrace_consumer_lag_seconds: perConsumer(
    "The age of its oldest unacknowledged change.",
    ({ lagMs }) => lagMs / 1000,
  ),
  tailrace_consumer_headroom_bytes: perConsumer(
    "How much more the log may grow before retention overtakes it.",
    ({ headroomBytes }) => headroomBytes,
  ),
  tailrace_consumer_failing: perConsumer("1 while it has a delivery error.", ({ lastError }) =>
    Number(lastError !== null),
  ),
  tailrace_consumer_failed_attempts: perConsumer(
    "How often the page that it is stuck on has failed.",
    ({ lastError }) => lastError?.attempts ?? 0,
  ),
  tailrace_consumer_dead_letters: perConsumer(
    "How many transactions it has set aside.",
    ({ deadLetters }) => deadLetters,
  ),
  tailrace_cascade_tables: {
    help: "The tables that foreign keys can change, by how their cascades arrive.",
    label: "state",
    read: ({ cascades }) =>
      cascades
        ? tally(
            CASCADE_STATES,
            cascades.tables.map(({ state }) => state),
          )
        : [],
  },
  tailrace_cascade_notice_tables: {
    help: "Those of them that get notices in place of rows, the ones being loaded included, by why.",
    label: "reason",
    read: ({ cascades }) =>
      cascades
        ? tally(
            Object.keys(CASCADE_REASONS),
            cascades.tables.map(({ reason }) => reason),
          )
        : [],
  },
  tailrace_cascade_store_bytes: {
    help: "How much of `--cascade-store-size` is in use.",
    read: ({ cascades }) => cascades?.storeBytes ?? null,
  },
  tailrace_publisher_state: {
    help: "1 for the publisher's present state, 0 for the others. Only with `--publish-url`.",
    label: "state",
    read: ({ publisher }) =>
      publisher ? publisherStateSchema.options.map((state) => [state, Number(state === publisher.state)]) : [],
  },
  tailrace_publisher_lag_bytes: {
    help: "How much of the log has yet to be published. Only with `--publish-url`.",
    read: ({ publisher }) => publisher?.lagBytes ?? null,
  },
  process_cpu_seconds_total: {
    help: "User and system CPU time.",
    read: () => (process.cpuUsage().user + process.cpuUsage().system) / 1e6,
  },
  process_resident_memory_bytes: { help: "Resident memory.", read: () => process.memoryUsage.rss() },
  process_start_time_seconds: { help: "When the process started.", read: () => performance.timeOrigin / 1000 },
};
