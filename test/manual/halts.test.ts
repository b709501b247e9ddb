import { expect, test } from "vitest";
import { HALTS, remedyOf } from "../../src/model/halts.ts";
import { LIVENESS_DEFAULTS } from "../../src/supervisor/liveness.ts";
import { read } from "./pages.ts";

const PAGE = read("docs/halts.md");
/** All of the page that follows this is generated. */
const MARK =
  "<!-- This section is generated from src/model/halts.ts by: npx vitest run test/manual/halts.test.ts -u -->";

test("docs/halts.md gives each reason as the catalogue does", () => {
  const [prose] = PAGE.split(MARK);
  const index = Object.keys(HALTS).map((reason) => `[\`${reason}\`](#${reason})`);
  const reasons = Object.entries(HALTS).map(
    ([reason, { meaning, loss }]) =>
      `### ${reason}\n\n${meaning}\n\n- **Is data lost?** ${loss}\n- **What to do.** ${remedyOf(reason)}`,
  );
  const wanted = `${prose}${MARK}\n\n${index.join(",\n")}\n\n${reasons.join("\n\n")}\n`;
  return expect(wanted).toMatchFileSnapshot("../../docs/halts.md");
});

test("docs/halts.md states the default budgets", () => {
  const { maxCommandRetries, maxReconnectCycles, cycleWindowMs, heartbeatPeriodMs } = LIVENESS_DEFAULTS;
  expect(PAGE).toContain(`| \`--max-command-retries\` | ${maxCommandRetries} |`);
  expect(PAGE).toContain(`| \`--max-reconnect-cycles\` | ${maxReconnectCycles} |`);
  expect(PAGE).toContain(`\`--cycle-window-ms\`, ${cycleWindowMs / 60_000} minutes`);
  expect(PAGE.replaceAll("\n", " ")).toContain(`a heartbeat every ${heartbeatPeriodMs / 1000} s`);
});
