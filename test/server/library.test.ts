import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { start } from "../support/command.ts";
import { startMysql } from "../support/mysql.ts";

test("a host application hears of a halt, resumes, closes, and then exits by itself", async () => {
  const mysql = await startMysql(["--binlog-row-metadata=MINIMAL"]);
  const dataDir = mkdtempSync(join(tmpdir(), "tailrace-data-"));
  const host = start(process.execPath, ["test/server/host-application.js", mysql.url, dataDir]);
  onTestFinished(async () => {
    host.child.kill("SIGKILL");
    await mysql.destroy();
    rmSync(dataDir, { recursive: true, force: true });
  });

  await expect.poll(() => host.output).toMatchObject({ stdout: "binlog_row_metadata_not_full\n" });
  await mysql.sql("SET GLOBAL binlog_row_metadata = FULL");
  host.child.stdin.end();
  expect(await host.ended).toEqual({
    code: 0,
    stdout:
      "binlog_row_metadata_not_full\ndata_dir_locked\nhalt_changed\nresumed: true\nhealth: 200\nThe gateway has been closed.\n",
    stderr: "",
  });
});
