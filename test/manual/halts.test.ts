import { expect, test } from "vitest";
import { HALTS } from "../../src/model/halts.ts";
import { LIVENESS_DEFAULTS } from "../../src/supervisor/liveness.ts";

const code = (text: string) => `\`${text}\``;
const { maxCommandRetries, maxReconnectCycles, cycleWindowMs, heartbeatPeriodMs } = LIVENESS_DEFAULTS;

const PAGE = `<!-- Generated from src/model/halts.ts by: npx vitest run test/manual/halts.test.ts -u -->

# Halts

Tailrace halts where going on could lose or corrupt a change. The process stays up and serves its log, and subscribers
get ${code("halted")} after the last good transaction. **Restarting does not clear a halt**, unless the feed has never streamed.

1. Read the reason: ${code("tailrace status")}, or ${code("GET /halt")}.
2. Find it below, and fix the cause before the source purges its binary logs (${code("binlog_expire_logs_seconds")}).
3. Resume.

| Command | Body of ${code("POST /halt/resume")} | Effect |
| --- | --- | --- |
| ${code("tailrace resume")} | ${code("{}")} | Checks everything again and goes on where the log ends. Always safe: at worst it halts again. |
| ${code("tailrace resume --accept-gap")} | ${code('{"acceptGap":true}')} | If it would halt again at once, steps over what this halt stands for. **Loses changes.** |
| ${code("tailrace resume --accept-gap --to-now")} | ${code('{"acceptGap":true,"toNow":true}')} | Steps over any obstacle, to the source's present position: for a long run of bad transactions. |

A gap is written into the log. A subscriber that reaches it gets the error ${code("data_gap")} with ${code("resumeFrom")}, a checkpoint
past it, and chooses between that and a new snapshot.

## What accepting a gap covers

It covers the halt that stands: its transaction, the purged range that it names, or else all that the source had committed
when it halted. Later transactions are delivered. Any other obstacle, such as a purge or a reset since then, is a new halt.

Each halt has an ${code("id")}. Send it as ${code("haltId")} (${code("--halt-id")}), and the resume is refused with 409 ${code("halt_changed")} if that halt no longer
stands. The console sends the one that it shows, and the command the one that stands when it is run.

${code("gaps")} in ${code("GET /v1/status")} lists the accepted gaps that the log still holds, on edges too:

| Member | Is |
| --- | --- |
| ${code("at")}, ${code("reason")} | When it was accepted, and the halt's reason |
| ${code("gtids")} | The GTIDs that were skipped: empty if none, and null for a gap that 0.1.0 wrote |
| ${code("tables")} | The captured tables that are known to have lost changes, or null |
| ${code("tablesComplete")} | Whether it is certain that no other table has. SQL text, a foreign key or a purge leaves that in doubt. |

## Reasons

${Object.keys(HALTS)
  .map((reason) => `[${code(reason)}](#${reason})`)
  .join(",\n")}

${Object.entries(HALTS)
  .map(
    ([reason, { meaning, loss, remedy }]) =>
      `### ${reason}\n\n${meaning}\n\n- **Is data lost?** ${loss}\n- **What to do.** ${remedy}`,
  )
  .join("\n\n")}

## What is retried

A MySQL restart or crash, a brief partition and a failover to a caught-up replica lose nothing and need no operator. The
source sends a heartbeat every ${heartbeatPeriodMs / 1000} s, and four periods of silence are a stall. Two budgets bound the reconnecting, and each
halts on the failure after its maximum. A resume or a restart refills both.

| Budget | Default | Spent by | Refilled by | Halts with |
| --- | --- | --- | --- | --- |
| ${code("--max-command-retries")} | ${maxCommandRetries} | A failure before the stream's first frame | A frame | ${code("command_retries_exhausted")}; ${code("stream_stalled")} after a stall |
| ${code("--max-reconnect-cycles")} | ${maxReconnectCycles} | A stream that was established and then lost | Age alone (${code("--cycle-window-ms")}, ${cycleWindowMs / 60_000} minutes) | ${code("server_id_conflict")}; ${code("stream_stalled")} if at least half were stalls |

The first lasts about two hours. The second is lower by default where so many stalls would not fit the window.

- A reconnect that the gateway chooses, to verify the source again, spends neither, unless 20 in a row lead nowhere.
- If MySQL refuses the password in ${code("--mysql-password-file")}, the file is read again for about two minutes (ten seconds at the first
  start) before the feed halts with ${code("auth_failed")}.
- A lack of file descriptors, or installed files that are being replaced, is retried like a failed connection.

A gateway holds two connections, which must reach the same server: the stream, and one that reads ${code("gtid_executed")} every
second to measure lag and to notice a reset.

## Changes that are not logged

A restored dump writes nothing to the binary log. The gateway therefore reads the captured tables' creation times whenever
the source counts DDL, and halts with ${code("unlogged_change")} where logged DDL does not explain one: within seconds as a rule,
and also for what was done while it was stopped. The times are kept for one server, and taken anew after a failover.
A reading opens no table, and takes about 0.1 s for 10,000.

An unlogged index or ${code("OPTIMIZE")} changes the time too, and does not halt unless it cannot be told from a restore:

- MySQL restarted after it, before the gateway had looked; or
- some session made a table with nothing logged at the same time. A temporary table counts only if the Performance Schema
  is off or hidden from the account, and the indexed table is empty or has been written since.

After a reset, the source reuses GTIDs. The gateway compares its last transaction with the source's. If that one is purged,
it goes by the numbers and ages of the binary log files, and by how many transactions the server has counted since a
${code("RESET")}. Ordinary expiry and ${code("RESET REPLICA")} do not halt. Only the Performance Schema can tell the two together from
a reset if, while the gateway was away, the source also rolled back half as many transactions as it has ever committed.

## What cannot be seen

- Row writes, ${code("TRUNCATE")} and ${code("ALTER TABLE")} under ${code("sql_log_bin = 0")}, to a table that is not made again.
- A table that is replaced with nothing logged in the second in which it was made, or is then renamed before the gateway has
  looked. If it is altered before that, it shows only through the Performance Schema, or beside another replaced table.
- Writes made while ${code("gtid_mode")} was off, if it is on again and their binary logs are purged before the gateway connects.
- A reset while the gateway is away, if the source then reuses all our GTIDs, purges them, passes the number of our last
  binary log file, and restarts.

## Diagnostics channels

A program that embeds the gateway can subscribe with ${code("node:diagnostics_channel")}. No message holds a row value.

| Channel | Message | When |
| --- | --- | --- |
| ${code("tailrace:connection:established")} | ${code("{ epoch }")} | A connection's first frame has arrived. ${code("epoch")} numbers the connections. |
| ${code("tailrace:stream:timeout")} | ${code("{ epoch }")} | The stream has stalled. |
| ${code("tailrace:connection:halt")} | ${code("{ reason, message, details }")} | A halt over the source or the way to it. |
| ${code("tailrace:assembler:halt")} | ${code("{ reason, message, details }")} | A halt over a transaction's content, the log or a bug. |
`;

test("docs/halts.md says what the catalogue does", () => expect(PAGE).toMatchFileSnapshot("../../docs/halts.md"));
