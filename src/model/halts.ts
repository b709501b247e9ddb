/** What someone paged at night needs to know about a halt. docs/halts.md is generated from these. */
export interface HaltAdvice {
  /** What happened. */
  readonly meaning: string;
  /** Whether data is lost. */
  readonly loss: string;
  /** What to type. */
  readonly remedy: string;
}

const NOTHING_LOST = "Nothing is lost while the source keeps its binary logs.";
const ONE_TRANSACTION =
  "The transaction in `details.gtid`, if one is named, cannot be delivered. Everything before it was, and nothing after it is lost.";
const RESUME = "then run `tailrace resume`.";
const STEP_OVER =
  "If the halt names a transaction, step over it with `tailrace resume --accept-gap` and have subscribers take a new snapshot; otherwise run `tailrace resume`.";

export const HALTS = {
  stream_stalled: {
    meaning: "The source went silent, heartbeats included, and reconnecting did not cure it.",
    loss: NOTHING_LOST,
    remedy: `Check the network path, any proxy on it, and the source's load (on an edge: NATS, and \`publisher\` in the publisher's status), ${RESUME}`,
  },
  server_id_conflict: {
    meaning:
      "The source evicted this gateway for another replica with its server id, or dropped the stream more often than the cycle budget allows.",
    loss: NOTHING_LOST,
    remedy: `Give each gateway and replica its own \`--server-id\`, or find what keeps cutting the connection, ${RESUME}`,
  },
  command_retries_exhausted: {
    meaning: "The source could not be reached, or failed before the stream began, on every try.",
    loss: NOTHING_LOST,
    remedy: `Run \`tailrace check\` with the same settings and fix what it reports (on an edge: check \`--follow-url\` and NATS), ${RESUME}`,
  },
  receiver_down: {
    meaning:
      "A part of the gateway itself failed, which is a bug in Tailrace, or its disk or thread was stalled for 15 stream timeouts.",
    loss: NOTHING_LOST,
    remedy: `After a stall, mend the disk or restart the gateway. Otherwise report the halt's details. In either case, ${RESUME}`,
  },
  auth_failed: {
    meaning: "The source refused the account, its password or its privileges.",
    loss: NOTHING_LOST,
    remedy: `Correct the user and password, and \`GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.*\` to the account (on an edge: correct the NATS login and its permissions), ${RESUME}`,
  },
  tls_failed: {
    meaning: "The source offers no TLS, demands it, or has a certificate that could not be verified.",
    loss: NOTHING_LOST,
    remedy: `Restart with \`--mysql-ca\` naming the source's CA, or with another \`--mysql-tls\` mode (on an edge: with \`--nats-ca\`), ${RESUME}`,
  },
  unsupported_server: {
    meaning: "The source is not MySQL 8.0.22 or later. MariaDB and MySQL 5.7 log too little to decode rows exactly.",
    loss: "Nothing was read from this server.",
    remedy: `Point the gateway at MySQL 8.0.22 or later, ${RESUME}`,
  },
  binlog_disabled: {
    meaning: "The source writes no binary log.",
    loss: "Writes made while the log is off never reach any feed.",
    remedy: `Restart MySQL without \`--skip-log-bin\`, ${RESUME}`,
  },
  binlog_format_not_row: {
    meaning: "The source logs SQL text in place of rows.",
    loss: "Writes logged as text cannot be delivered.",
    remedy: `Run \`SET PERSIST binlog_format = ROW\` and reconnect the writers, ${RESUME}`,
  },
  binlog_row_image_not_full: {
    meaning: "The source, or one session on it, leaves columns out of logged rows.",
    loss: ONE_TRANSACTION,
    remedy: `Run \`SET PERSIST binlog_row_image = FULL\` and reconnect the writers. ${STEP_OVER}`,
  },
  binlog_row_metadata_not_full: {
    meaning: "The source logs rows without their column names.",
    loss: ONE_TRANSACTION,
    remedy: `Run \`SET PERSIST binlog_row_metadata = FULL\`. ${STEP_OVER}`,
  },
  binlog_row_value_options_not_empty: {
    meaning: "The source, or one session on it, logs JSON edits in place of whole documents.",
    loss: ONE_TRANSACTION,
    remedy: `Run \`SET PERSIST binlog_row_value_options = ''\` and reconnect the writers. ${STEP_OVER}`,
  },
  gtid_mode_not_on: {
    meaning: "The source commits transactions without GTIDs, so they have no position to resume from.",
    loss: "Transactions without a GTID cannot be delivered.",
    remedy:
      "Turn `gtid_mode` on (`tailrace check` prints the steps), then run `tailrace resume`, with `--accept-gap` if anything was written meanwhile. That skips what the source had committed by the halt, with GTIDs or without.",
  },
  replica_updates_not_logged: {
    meaning: "The source is a replica that keeps what it replicates out of its own binary log.",
    loss: "Replicated writes never reach a feed from this server.",
    remedy: `Restart it with \`--log-replica-updates\`, or point the gateway at the primary, ${RESUME}`,
  },
  binlog_filtered: {
    meaning: "The source's `binlog-do-db` or `binlog-ignore-db` options hide schemas that the gateway captures.",
    loss: "Writes to the hidden schemas never reach a feed from this server.",
    remedy: `Restart MySQL without those options, or narrow \`--capture\` and \`--exclude\` to what is logged, ${RESUME}`,
  },
  data_gap: {
    meaning:
      "The feed needs something that the source no longer has: purged binary logs, or the rows of an XA transaction prepared before the feed began. On an edge: messages that the stream has lost.",
    loss: "Yes, unless another server still has the transactions in `details.missing`.",
    remedy:
      "Point the gateway at a server that has them and run `tailrace resume`. Otherwise run `tailrace resume --accept-gap` and have subscribers take a new snapshot.",
  },
  source_identity_mismatch: {
    meaning:
      "The source's history is not the one that this feed delivered: it is another server, was reset or restored, or was promoted before it had caught up. On an edge, the source is the stream.",
    loss: "Subscribers may hold changes that this source never had, and lack some that it has.",
    remedy:
      "Point the gateway at the right server and run `tailrace resume`. To follow this one from now on, run `tailrace resume --accept-gap` and have subscribers take a new snapshot.",
  },
  start_unusable: {
    meaning: "`--start` is a time in the future, or a checkpoint that was given under another capture.",
    loss: `The log has not begun. ${NOTHING_LOST}`,
    remedy: `Restart with the setting corrected as the message says, ${RESUME}`,
  },
  unrecognized_dump_error: {
    meaning: "The source ended the stream with an error that a retry cannot be trusted to cure.",
    loss: "Nothing so far.",
    remedy:
      "Look up `details.errno` and this time in MySQL's error log, then run `tailrace resume`. If a binary log is damaged, `--accept-gap` skips all that the source had committed by the halt.",
  },
  checksum_mismatch: {
    meaning:
      "An event was damaged on the source's disk or on its way here. On an edge: a message of the stream, named in `details.sequence`.",
    loss: "Nothing damaged was delivered. Nothing is lost unless the source's own copy is damaged.",
    remedy:
      "Run `tailrace resume` to read it again. If it halts at the same place, fail over to a replica, or run `tailrace resume --accept-gap`.",
  },
  statement_logged: {
    meaning: "A write that could touch a captured table was logged as SQL text, so its rows are unknown.",
    loss: ONE_TRANSACTION,
    remedy: `Find the session that sets \`binlog_format\`, or \`--exclude\` the table that it writes. ${STEP_OVER}`,
  },
  unlogged_change: {
    meaning:
      "A captured table was dropped, replaced or loaded with nothing logged. Restoring a `mysqldump` does that, unless it was made with `--set-gtid-purged=OFF`.",
    loss: "Subscribers may hold other rows than the source for the tables in `details.tables`. No other table is concerned.",
    remedy:
      "Let the restore finish, run `tailrace resume --accept-gap`, and have the subscribers of those tables take a new snapshot. No transaction is skipped.",
  },
  unsupported_event: {
    meaning: "The binary log holds an event, type or statement that Tailrace does not understand well enough to skip.",
    loss: ONE_TRANSACTION,
    remedy: `Upgrade Tailrace, or \`--exclude\` the table, and resume. ${STEP_OVER}`,
  },
  limit_exceeded: {
    meaning: "A row or an event is larger than the stated limit.",
    loss: ONE_TRANSACTION,
    remedy: `Restart with the table in \`--exclude\` if you can do without it. ${STEP_OVER}`,
  },
  excluded_column_missing: {
    meaning:
      "A column that `--exclude-columns` names exactly is not there, and no DROP of it was logged. It may have been misspelt or renamed, and its values would then be delivered.",
    loss: `No value of the column was delivered. ${NOTHING_LOST}`,
    remedy: `Restart with the column's present name in \`--exclude-columns\`, ${RESUME} If rows from before the rename are still to be read, also give the old name with a \`*\` after it.`,
  },
  excluded_column_in_key: {
    meaning: "`--exclude-columns` names a column of a table's key, by which subscribers tell its rows apart.",
    loss: NOTHING_LOST,
    remedy: `Restart without the column in \`--exclude-columns\`, ${RESUME} To keep its values out, put the whole table in \`--exclude\`.`,
  },
  storage_failed: {
    meaning: "A write or a sync in the data directory failed, most often for a full disk.",
    loss: `Nothing undurable was sent. ${NOTHING_LOST}`,
    remedy: `Free some space, lower \`--retention-size\` or mend the disk, ${RESUME}`,
  },
  log_corrupt: {
    meaning: "A segment of the gateway's own log is damaged or missing.",
    loss: "Nothing damaged was served. The newest segment is read again from the source; an older one is lost to subscribers that have yet to read it.",
    remedy:
      "Check the disk, then run `tailrace resume`. If it halts again, restore the segment from a backup, or drop it and all older ones with `tailrace resume --accept-gap`.",
  },
} as const satisfies Record<string, HaltAdvice>;

export type HaltReason = keyof typeof HALTS;

export const isHaltReason = (text: string): text is HaltReason => Object.hasOwn(HALTS, text);

/** Names, numbers and positions. Never a row value, SQL text or a secret. */
export type HaltDetails = Readonly<Record<string, string | number | readonly string[]>>;

/** Thrown wherever going on could lose or corrupt a change. The message is as value-free as the details. */
export class Halt extends Error {
  override readonly name = "Halt";
  readonly reason: HaltReason;
  readonly details: HaltDetails;

  constructor(reason: HaltReason, message: string, details: HaltDetails = {}) {
    super(message);
    this.reason = reason;
    this.details = details;
  }
}

/** Types a failure. An unknown error's message may quote a row, so only its name, code and frames are kept. */
export function toHalt(error: unknown, reason: HaltReason = "receiver_down"): Halt {
  if (error instanceof Halt) return error;
  if (!(error instanceof Error)) return new Halt(reason, HALTS[reason].meaning);
  const code = "code" in error && typeof error.code === "string" ? error.code : error.name;
  const frames = (error.stack ?? "").replace(error.message, "").match(/[\w-]+\.[jt]s:\d+/g) ?? [];
  return new Halt(reason, `${HALTS[reason].meaning} (${code})`, { code, frames: frames.slice(0, 5) });
}
