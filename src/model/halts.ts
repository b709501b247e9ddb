/**
 * What someone paged at night needs to know about a halt. The commands, the API, the console and docs/halts.md all take
 * it from here, so it does not say how to resume: each of them adds that in its own terms.
 */
export interface HaltAdvice {
  /** What happened. */
  readonly meaning: string;
  /** Whether data is lost. */
  readonly loss: string;
  /** What to put right before resuming. What to type is in backticks. */
  readonly fix: string;
  /** When a plain resume will not do: a clause to follow "if", or `true` if it never will. */
  readonly acceptGapIf?: string | true;
}

const NOTHING_LOST = "Nothing is lost while the source keeps its binary logs.";
const ALL_ELSE_KEPT =
  "Everything before it was. Later ones can be too, unless they have the same fault: each of those is a new halt, and skipping to the present passes them all.";
/** For a halt that is found either in one transaction, or in the server's settings before any transaction is read. */
const OVER_ONE_TRANSACTION = {
  loss: `If the halt names a transaction, that one cannot be delivered. ${ALL_ELSE_KEPT}`,
  acceptGapIf: "the halt names a transaction that wrote to a table which is still captured",
};

export const HALTS = {
  stream_stalled: {
    meaning: "The source went silent, heartbeats included, and reconnecting did not cure it.",
    loss: NOTHING_LOST,
    fix: "Check the network path, any proxy on it, and the source's load (on an edge: NATS, and `publisher` in the publisher's status).",
  },
  server_id_conflict: {
    meaning:
      "The source evicted this gateway for another replica with its server id, or dropped the stream more often than the cycle budget allows.",
    loss: NOTHING_LOST,
    fix: "Give each gateway and replica its own `--server-id`, or find what keeps cutting the connection.",
  },
  command_retries_exhausted: {
    meaning: "The source could not be reached, or failed before the stream began, on every try.",
    loss: NOTHING_LOST,
    fix: "Run `tailrace check` with the same settings and fix what it reports (on an edge: check `--follow-url` and NATS).",
  },
  receiver_down: {
    meaning:
      "A part of the gateway itself failed, which is a bug in Tailrace, or its disk or thread was stalled for 15 stream timeouts.",
    loss: NOTHING_LOST,
    fix: "After a stall, mend the disk or restart the gateway. For a bug, please report the halt's details.",
  },
  auth_failed: {
    meaning: "The source refused the account, its password or its privileges.",
    loss: NOTHING_LOST,
    fix: "Correct the user and password, and `GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.*` to the account (on an edge: correct the NATS login and its permissions).",
  },
  tls_failed: {
    meaning: "The source offers no TLS, demands it, or has a certificate that could not be verified.",
    loss: NOTHING_LOST,
    fix: "Restart with `--mysql-ca` naming the source's CA, or with another `--mysql-tls` mode (on an edge: with `--nats-ca`).",
  },
  unsupported_server: {
    meaning: "The source is not MySQL 8.0.22 or later. MariaDB and MySQL 5.7 log too little to decode rows exactly.",
    loss: "Nothing was read from this server.",
    fix: "Point the gateway at MySQL 8.0.22 or later.",
  },
  binlog_disabled: {
    meaning: "The source writes no binary log.",
    loss: "Writes made while the log is off never reach any feed.",
    fix: "Restart MySQL without `--skip-log-bin`.",
  },
  binlog_format_not_row: {
    meaning: "The source logs SQL text in place of rows.",
    loss: "Writes logged as text cannot be delivered.",
    fix: "Run `SET PERSIST binlog_format = ROW` and reconnect the writers.",
  },
  binlog_row_image_not_full: {
    meaning: "The source, or one session on it, leaves columns out of logged rows.",
    ...OVER_ONE_TRANSACTION,
    fix: "Run `SET PERSIST binlog_row_image = FULL` and reconnect the writers.",
  },
  binlog_row_metadata_not_full: {
    meaning: "The source logs rows without their column names.",
    ...OVER_ONE_TRANSACTION,
    fix: "Run `SET PERSIST binlog_row_metadata = FULL`.",
  },
  binlog_row_value_options_not_empty: {
    meaning: "The source, or one session on it, logs JSON edits in place of whole documents.",
    ...OVER_ONE_TRANSACTION,
    fix: "Run `SET PERSIST binlog_row_value_options = ''` and reconnect the writers.",
  },
  gtid_mode_not_on: {
    meaning: "The source commits transactions without GTIDs, so they have no position to resume from.",
    loss: "Transactions without a GTID cannot be delivered.",
    fix: "Turn `gtid_mode` on: `tailrace check` prints the steps. A gap skips all that the source had committed by the halt, with GTIDs or without.",
    acceptGapIf: "anything was written while it was off",
  },
  replica_updates_not_logged: {
    meaning: "The source is a replica that keeps what it replicates out of its own binary log.",
    loss: "Replicated writes never reach a feed from this server.",
    fix: "Restart it with `--log-replica-updates`, or point the gateway at the primary.",
  },
  binlog_filtered: {
    meaning: "The source's `binlog-do-db` or `binlog-ignore-db` options hide schemas that the gateway captures.",
    loss: "Writes to the hidden schemas never reach a feed from this server.",
    fix: "Restart MySQL without those options, or narrow `--capture` and `--exclude` to what is logged.",
  },
  data_gap: {
    meaning:
      "The feed needs something that the source no longer has: purged binary logs, or the rows of an XA transaction prepared before the feed began. On an edge: messages that the stream has lost.",
    loss: "Yes, unless another server still has the missing transactions.",
    fix: "Point the gateway at a server that has the missing transactions.",
    acceptGapIf: "there is no such server",
  },
  source_identity_mismatch: {
    meaning:
      "The source's history is not the one that this feed delivered: it is another server, was reset or restored, or was promoted before it had caught up. On an edge, the source is the stream.",
    loss: "Subscribers may hold changes that this source never had, and lack some that it has.",
    fix: "Point the gateway at the right server.",
    acceptGapIf: "you mean to follow this server from now on",
  },
  start_unusable: {
    meaning: "`--start` is a time in the future, or a checkpoint that was given under another capture.",
    loss: `The log has not begun. ${NOTHING_LOST}`,
    fix: "Restart with the setting corrected as the message says.",
  },
  unrecognized_dump_error: {
    meaning: "The source ended the stream with an error that a retry cannot be trusted to cure.",
    loss: "Nothing so far.",
    fix: "Look up the error's number and the halt's time in MySQL's error log. A gap skips all that the source had committed by the halt.",
    acceptGapIf: "a binary log is damaged",
  },
  checksum_mismatch: {
    meaning:
      "An event was damaged on the source's disk or on its way here. On an edge: the message of the stream whose sequence the halt gives.",
    loss: "Nothing damaged was delivered. Nothing is lost unless the source's own copy is damaged.",
    fix: "A resume reads the event again. If that halts at the same place, fail over to a replica.",
    acceptGapIf: "no server has a sound copy",
  },
  statement_logged: {
    meaning: "A write that could touch a captured table was logged as SQL text, so its rows are unknown.",
    ...OVER_ONE_TRANSACTION,
    fix: "Find the session that sets `binlog_format`, or `--exclude` the table that it writes.",
  },
  unlogged_change: {
    meaning:
      "A captured table was dropped, replaced, emptied or altered with nothing logged. Restoring a `mysqldump` does that, unless it was made with `--set-gtid-purged=OFF`.",
    loss: "Subscribers may hold other rows than the source for the tables that the halt names. No other table is concerned.",
    fix: "Let the restore or the migration finish. The gap concerns those tables only, and skips no transaction.",
    acceptGapIf: true,
  },
  unsupported_event: {
    meaning: "The binary log holds an event, type or statement that Tailrace does not understand well enough to skip.",
    ...OVER_ONE_TRANSACTION,
    fix: "Upgrade Tailrace and try again, or `--exclude` the table.",
  },
  limit_exceeded: {
    meaning: "A row or an event is larger than the stated limit.",
    ...OVER_ONE_TRANSACTION,
    fix: "Restart with the table in `--exclude` if you can do without it.",
  },
  excluded_column_missing: {
    meaning:
      "A column that `--exclude-columns` names exactly is not there, and no DROP of it was logged. It may have been misspelt or renamed, and its values would then be delivered.",
    loss: `No value of the column was delivered. ${NOTHING_LOST}`,
    fix: "Restart with the column's present name in `--exclude-columns`. If rows from before the rename are still to be read, also give the old name with a `*` after it.",
  },
  excluded_column_in_key: {
    meaning: "`--exclude-columns` names a column of a table's key, by which subscribers tell its rows apart.",
    loss: NOTHING_LOST,
    fix: "Restart without the column in `--exclude-columns`. To keep its values out, put the whole table in `--exclude`.",
  },
  storage_failed: {
    meaning: "A write or a sync in the data directory failed, most often for a full disk.",
    loss: `Nothing was sent before it was safely on disk. ${NOTHING_LOST}`,
    fix: "Free some space, lower `--retention-size` or mend the disk.",
  },
  log_corrupt: {
    meaning: "A segment of the gateway's own log is damaged or missing.",
    loss: "Nothing damaged was served. The newest segment is read again from the source; an older one is lost to subscribers that have yet to read it.",
    fix: "Check the disk. If a resume halts again, restore the segment from a backup.",
    acceptGapIf: "you would rather drop that segment and all older ones",
  },
} as const satisfies Record<string, HaltAdvice>;

export type HaltReason = keyof typeof HALTS;

export const isHaltReason = (text: string): text is HaltReason => Object.hasOwn(HALTS, text);

/** Names, numbers and positions. Never a row value, SQL text or a secret. */
export type HaltDetails = Readonly<Record<string, string | number | readonly string[]>>;

/** Whether this particular halt loses data. */
export function lossOf({ reason, details }: Halt): string {
  const { loss } = HALTS[reason];
  if (loss !== OVER_ONE_TRANSACTION.loss) return loss;
  return details.gtid === undefined
    ? "Nothing so far: the feed halted before it met a transaction that it cannot deliver."
    : `Yes: this transaction cannot be delivered. ${ALL_ELSE_KEPT}`;
}

/** The fix, and then how to resume from a terminal. */
export function remedyOf(reason: HaltReason): string {
  const { fix, acceptGapIf }: HaltAdvice = HALTS[reason];
  const retry = "run `tailrace resume`.";
  const acceptGap = "run `tailrace resume --accept-gap`, and have subscribers without sync take a new snapshot.";
  if (acceptGapIf === undefined) return `${fix} Then ${retry}`;
  if (acceptGapIf === true) return `${fix} Then ${acceptGap}`;
  return `${fix} If ${acceptGapIf}, ${acceptGap} Otherwise ${retry}`;
}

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
