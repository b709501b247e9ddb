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
| ${code("tailrace resume --accept-gap")} | ${code('{"acceptGap":true}')} | If it would halt again at once, steps over the transaction or the purged range, or else to the source's present position. **Loses changes.** |
| ${code("tailrace resume --accept-gap --to-now")} | ${code('{"acceptGap":true,"toNow":true}')} | The same, but always to the present position: for a long run of bad transactions. |

A gap is written into the log. A subscriber that reaches it gets the error ${code("data_gap")} with ${code("resumeFrom")}, a checkpoint
past it, and chooses between that and a new snapshot.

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

A gateway holds two connections, which must reach the same server: the stream, and one that reads ${code("gtid_executed")} every
second to measure lag and to notice a reset.

## What cannot be seen

- Writes made with ${code("sql_log_bin = 0")}.
- Writes made while ${code("gtid_mode")} was off, if it is on again and their binary logs are purged before the gateway connects.
- A reset that reuses GTIDs while the gateway is disconnected, if there is no transaction to compare. That is so when the
  source has purged the feed's last one, and until the first one after a step to the present or after a start on a source
  with GTIDs of several origins.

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
