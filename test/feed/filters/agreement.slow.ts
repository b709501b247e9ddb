import { test } from "vitest";
import { useStage } from "../../server/access/stage.ts";
import { expectAgreementOnCollations, expectAgreementOnRandomTable } from "./agreement.ts";

const SEED = Number(process.env.SEED ?? 2);
const TABLES = Number(process.env.TABLES ?? 40);
const COLUMNS_IN_TABLE = 50;
const stage = useStage();

test.for(Array.from({ length: TABLES }, (_, i) => SEED * 1000 + i))(
  "a snapshot, the stream and the server agree on random predicates over table %i",
  (seed) => expectAgreementOnRandomTable(stage, seed, 25),
);

test(`they agree on text in every collation (SEED=${SEED})`, { timeout: 300_000 }, async () => {
  // SELECT gives a DEL in the one left out as itself or as "?", by what precedes it.
  const rows = await stage.mysql.sql(`SELECT COLLATION_NAME AS name FROM information_schema.COLLATIONS
    WHERE COLLATION_NAME NOT IN ('latin2_czech_cs', 'binary') ORDER BY ID`);
  for (let first = 0; first < rows.length; first += COLUMNS_IN_TABLE) {
    const collations = rows.slice(first, first + COLUMNS_IN_TABLE).map(({ name }) => name);
    await expectAgreementOnCollations(stage, SEED * 1000 + first, collations, 3);
  }
});
