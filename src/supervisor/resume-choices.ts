import type { Capture } from "../model/capture.ts";
import type { Halt, HaltReason } from "../model/halts.ts";
import type { ResumeChoices } from "../model/resume-choices.ts";
import { detourOf } from "./gap-permit.ts";

/** Where these name a transaction, the fault is in what the source has logged, and reading it again changes nothing. */
const IN_THE_TRANSACTION: readonly HaltReason[] = [
  "statement_logged",
  "binlog_row_image_not_full",
  "binlog_row_metadata_not_full",
  "binlog_row_value_options_not_empty",
  "unsupported_event",
  "limit_exceeded",
];

export function resumeChoices(halt: Halt, capture: Capture): ResumeChoices {
  const { reason, details } = halt;
  // An edge follows by itself once its publisher is resumed.
  if (details.origin !== undefined) return { choices: [] };
  if (details.segment !== undefined) return { choices: ["retry", "acceptGap"] };
  const skips = detourOf(halt)?.loss;
  const hasObstacle =
    skips !== undefined ||
    reason === "gtid_mode_not_on" ||
    ["gtid", "missing", "goesOnAt"].some((name) => name in details);
  if (!hasObstacle) return { choices: ["retry"] };
  const isFinal = reason === "unlogged_change" || (IN_THE_TRANSACTION.includes(reason) && "gtid" in details);
  // The gateway may have been restarted without the table since.
  const { schema, table } = details;
  const isAvoided = typeof schema === "string" && typeof table === "string" && !capture.has(schema, table);
  return { choices: isFinal && !isAvoided ? ["acceptGap", "toNow"] : ["retry", "acceptGap", "toNow"], skips };
}
