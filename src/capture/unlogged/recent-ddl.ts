import { join } from "node:path";
import { z } from "zod";
import { JsonFile } from "../../log/storage/json-file.ts";
import type { Capture } from "../../model/capture.ts";
import type { Commit } from "../../model/gtid/commit.ts";
import { formatGtid, parseGtid } from "../../model/gtid/gtid-set.ts";
import type { GtidSet } from "../../model/gtid/gtid-set.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import type { Statement } from "../../mysql/sql/statement.ts";
import { COUNTERS, counterOf } from "./counts.ts";

const effectSchema = z.object({
  /**
   * `made` is for all that has subscribers read a table again or empty it, and `altered` for a table that kept its rows.
   * `ensured` is for one that was made unless it existed.
   */
  kind: z.enum(["made", "altered", "ensured", "renamed", "dropped", "schemaDropped"]),
  /** A table's key. For a schema, what the keys of its tables begin with. */
  key: z.string(),
  /** The key that a renamed table had. */
  from: z.string().optional(),
});
type Effect = z.infer<typeof effectSchema>;

const loggedDdlSchema = z.object({
  gtid: z.string(),
  /** In seconds. A table that it made or rebuilt has a creation time between the two. */
  startedAt: z.number(),
  endedAt: z.number(),
  /** With its fraction, and always by this server's clock. */
  committedAt: z.number(),
  counter: z.enum(COUNTERS).optional(),
  effects: z.array(effectSchema),
});
export type LoggedDdl = z.infer<typeof loggedDdlSchema>;

/** The DDL that the stream has brought since the baseline. It is saved before it leaves for the log, and is never read again. */
export class RecentDdl {
  readonly #file: JsonFile<LoggedDdl[]>;
  readonly #capture: Capture;
  readonly #byGtid: Map<string, LoggedDdl>;
  #isChanged = false;

  constructor(directory: string, capture: Capture) {
    this.#file = new JsonFile(join(directory, "definitions.json"), z.array(loggedDdlSchema));
    this.#capture = capture;
    this.#byGtid = new Map(this.#file.read()?.map((ddl) => [ddl.gtid, ddl]));
  }

  get isEmpty(): boolean {
    return this.#byGtid.size === 0;
  }

  add(statement: Statement, startedAt: number, { gtid, immediateTime }: Commit): void {
    const effects = [...this.#effectsOf(statement)];
    const counter = counterOf(statement);
    if (effects.length === 0 && counter === undefined) return;
    const committedAt = immediateTime / 1e6;
    // On a replica, the start is by the primary's clock.
    const endedAt = Math.max(startedAt, Math.floor(committedAt));
    this.#byGtid.set(formatGtid(gtid), { gtid: formatGtid(gtid), startedAt, endedAt, committedAt, counter, effects });
    this.#isChanged = true;
  }

  /** In the stream's order. */
  outside(set: GtidSet): LoggedDdl[] {
    return [...this.#byGtid.values()].filter(({ gtid }) => !set.has(parseGtid(gtid)));
  }

  forgetWithin(set: GtidSet): void {
    for (const gtid of this.#byGtid.keys()) if (set.has(parseGtid(gtid))) this.#isChanged = this.#byGtid.delete(gtid);
  }

  save(): void {
    if (this.#isChanged) this.#file.write([...this.#byGtid.values()]);
    this.#isChanged = false;
  }

  *#effectsOf(statement: Statement): Generator<Effect> {
    const effect = (kind: Effect["kind"], name: TableName, from?: string): Effect[] =>
      this.#capture.has(name.schema, name.table) ? [{ kind, key: tableKey(name), from }] : [];
    if (statement.kind === "inert") {
      for (const name of statement.rebuilt ?? []) yield* effect("altered", name);
      if (statement.ensured) yield* effect("ensured", statement.ensured);
    }
    if (statement.kind !== "ddl") return;
    const keepsRows = statement.alteration?.changesRows === false;
    for (const notice of statement.notices) {
      const { op, schema, table } = notice;
      if (notice.op === "rename") yield* effect("renamed", notice.to, tableKey(notice));
      if (table === null) yield { kind: "schemaDropped", key: tableKey({ schema, table: "" }) };
      else if (op === "drop" || op === "rename") yield* effect("dropped", { schema, table });
      else yield* effect(op === "alter" && keepsRows ? "altered" : "made", { schema, table });
    }
  }
}
