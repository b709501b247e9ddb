import { expect, test } from "vitest";
import { Copy, assertEqualsSelect, barrier, pageFor, pageInto } from "../feed/sync/copy.ts";
import { changesOf, until } from "../support/gateway.ts";
import { useServers } from "./rig.ts";

const newFeed = useServers();

test("an edge with MySQL reloads without a dump or an excluded column, and a reload resumes on any gateway", async () => {
  const { mysql, stream, startPublisher, launchEdge } = await newFeed();
  await mysql.sql("INSERT INTO t (body) SELECT 'secret' FROM information_schema.COLUMNS LIMIT 2000");
  const publisher = await startPublisher({ capture: `${stream}.*`, "exclude-columns": `${stream}.t.body` });
  const [edge, bare] = await Promise.all([launchEdge({ "mysql-url": mysql.url }), launchEdge()]);
  await Promise.all([edge.streaming(), bare.streaming()]);
  const copy = await pageInto(new Copy(), edge, {});
  await assertEqualsSelect(copy, mysql, stream, { columns: ["id"] });

  // The exclusion follows the table, which only the publisher can know.
  await mysql.sql("RENAME TABLE t TO renamed");
  await barrier(edge);
  let pages = 0;
  await until(async () => {
    const { body } = await pageFor(copy, [edge, publisher][pages++ % 2], { limit: 1 });
    copy.applyPage(body);
    return body.upToDate;
  });
  await assertEqualsSelect(copy, mysql, stream, { columns: ["id"] });
  expect(changesOf((await edge.page({ from: "snapshot", limit: 1 })).body.messages)[0].after).toEqual({ id: 1 });
  expect(
    await mysql.value("(SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE COMMAND LIKE 'Binlog Dump%')"),
  ).toBe(1);

  expect((await bare.page({ sync: true })).body.message).toContain("--mysql-url");
  await mysql.sql("DELETE FROM renamed WHERE id = 1");
  const written = await barrier(bare);
  expect((await bare.get(`/v1/checkpoints/${written}`)).gtidSet).toBe(await mysql.executed());
});
