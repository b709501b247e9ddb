import { counted, formatBytes, formatDuration } from "../model/quantities.ts";
import type { ConsumerStatus } from "../model/status.ts";
import { DeadLettersDialog } from "./dead-letters.ts";
import { button, element, fill, paragraph, styled, table } from "./dom.ts";
import type { Content } from "./dom.ts";
import { clockTime } from "./wording.ts";

const dialog = new DeadLettersDialog();

export function showConsumers(consumers: readonly ConsumerStatus[]): void {
  const none = styled("muted", "None. PUT /v1/consumers/{name} makes one.");
  fill("consumers", consumers.length === 0 ? none : table(["Name", "Behind"], consumers.map(rowOf)));
  // The table is drawn anew whenever a lag changes, which would take the focus from a button within it.
  const buttons = consumers
    .filter(({ deadLetters }) => deadLetters > 0)
    .map(({ name, deadLetters }) =>
      button(`${name}: ${counted(deadLetters, "dead letter")}`, () => void dialog.open(name)),
    );
  fill("letter-buttons", ...buttons);
}

function rowOf({ name, webhook, lagBytes, lagMs, lastError }: ConsumerStatus): Content[] {
  const attempts = lastError?.attempts ? `, ${counted(lastError.attempts, "attempt")}` : "";
  const failure = lastError ? `Failing since ${clockTime(lastError.since)}${attempts}: ${lastError.message}` : "";
  return [
    element("div", {}, name, paragraph("note", webhook ?? ""), paragraph("problem", failure)),
    lagBytes === 0 ? "up to date" : `${formatBytes(lagBytes)} · ${formatDuration(lagMs)}`,
  ];
}
