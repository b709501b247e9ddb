import { test } from "vitest";
import { useStage } from "../../server/access/stage.ts";
import { expectAgreementOnCollations, expectAgreementOnRandomTable } from "./agreement.ts";

const SEED = Number(process.env.SEED ?? 1);
const stage = useStage();

test(`a snapshot, the stream and the server agree on random predicates over random columns (SEED=${SEED})`, async () => {
  for (let i = 0; i < 8; i++) await expectAgreementOnRandomTable(stage, SEED * 1000 + i, 15);
});

test(`they agree on text, whatever its collation takes for equal (SEED=${SEED})`, async () => {
  const collations = [
    "utf8mb4_0900_ai_ci",
    "utf8mb4_0900_bin",
    "utf8mb4_bin",
    "utf8mb3_general_ci",
    "latin1_german2_ci",
  ];
  await expectAgreementOnCollations(stage, SEED, [...collations, "ascii_bin", "sjis_japanese_ci", "utf16_bin"], 8);
});
