import { z } from "zod";
import { shapeSchema } from "./table-shape.ts";

const checkpoint = z.string().describe("Opaque. Pass it as `from` to get everything after this message.");
const row = z.record(z.string(), z.unknown());
const rowChange = {
  schema: z.string(),
  table: z.string(),
  key: row.nullable().describe("The primary key, or null for a table without one."),
};
/** A name is null where the token's scope hides it. */
const tableName = { schema: z.string().nullable(), table: z.string().nullable() };
const tablesNamed = {
  schema: z.string().nullable().describe("Null for every schema."),
  table: z.string().nullable().describe("Null for every table, of the schema if one is named."),
};
const warnings = z
  .array(z.string())
  .optional()
  .describe("Likely mistakes, a sentence each, such as a name or a value that matches nothing today. Absent if none.");
const foreignKeyRule = z.enum(["cascade", "set_null", "none"]);

export const ROW_OPS = ["insert", "update", "delete"] as const;
export type RowOp = (typeof ROW_OPS)[number];

const rowChangeSchema = z.discriminatedUnion("op", [
  z.object({ op: z.literal("insert"), ...rowChange, after: row }),
  z.object({ op: z.literal("update"), ...rowChange, before: row, after: row }),
  z.object({ op: z.literal("delete"), ...rowChange, before: row }),
]);

const noticeSchema = z.discriminatedUnion("op", [
  z.object({
    op: z.enum(["create", "alter", "truncate"]),
    schema: z.string(),
    table: z.string().nullable(),
    rowsChanged: z
      .boolean()
      .optional()
      .describe("On `alter`: false if no row can read differently. One that an earlier release stored lacks it."),
  }),
  z.object({ op: z.literal("drop"), ...tablesNamed }),
  z.object({ op: z.literal("rename"), ...tableName, to: z.object(tableName) }),
  z.object({
    op: z.literal("cascade"),
    ...tableName,
    foreignKey: z
      .object({
        schema: z.string(),
        table: z.string(),
        columns: z.array(z.string()),
        parentColumns: z.array(z.string()),
        onDelete: foreignKeyRule,
        onUpdate: foreignKeyRule,
      })
      .optional()
      .describe("The parent and the rule. Absent where the gateway's account or the token cannot see them."),
  }),
]);

/** Only with `sync=true`. They stand before and after a table's rows. */
const reloadSchema = z.discriminatedUnion("op", [
  z.object({ op: z.literal("reload"), ...tablesNamed, ...shapeSchema.partial().shape }),
  z.object({ op: z.literal("reloaded"), ...tablesNamed }),
]);

const changeSchema = z.discriminatedUnion("op", [rowChangeSchema, noticeSchema, reloadSchema]).meta({ id: "Change" });

export const stateSchema = z.enum(["starting", "streaming", "stalled", "reconnecting", "halted"]);

const transactionSchema = z.object({
  type: z.literal("transaction"),
  checkpoint,
  gtid: z.string(),
  committedAt: z.string(),
  changes: z.array(changeSchema),
  more: z.literal(true).optional().describe("Set on every part of a large transaction but the last."),
  deadLetter: z.string().optional().describe("Its id, when a consumer's dead letter is delivered again, out of order."),
});

const snapshotSchema = z.object({
  type: z.literal("snapshot"),
  checkpoint,
  changes: z.array(changeSchema),
  progress: z
    .object({ tablesDone: z.number(), tables: z.number(), rows: z.number(), estimatedRows: z.number() })
    .optional(),
});

const checkpointSchema = z.object({
  type: z.literal("checkpoint"),
  checkpoint,
  upToDate: z.boolean(),
  state: stateSchema,
  warnings,
});

const haltedSchema = z.object({
  type: z.literal("halted"),
  checkpoint: checkpoint.nullable().describe("Null if the feed has never streamed."),
  reason: z.string(),
});

export const errorSchema = z
  .object({
    type: z.literal("error"),
    code: z.string(),
    message: z.string(),
    retryable: z.boolean(),
    resumeFrom: checkpoint.optional().describe("With `data_gap`: a checkpoint past the gap."),
  })
  .meta({ id: "Error" });

export const messageSchema = z
  .discriminatedUnion("type", [transactionSchema, snapshotSchema, checkpointSchema, haltedSchema, errorSchema])
  .meta({ id: "Message" });

export const pageSchema = z
  .object({
    messages: z.array(messageSchema),
    checkpoint: checkpoint.nullable().describe("Where the next page starts. Null if the feed has never streamed."),
    upToDate: z.boolean(),
    lease: z.string().optional().describe("For a named consumer: acknowledge the page with it."),
    warnings,
  })
  .meta({ id: "Page" });

/** A change that is not a row. */
export type Notice = z.infer<typeof noticeSchema>;
/** What a copy is told to do with whole tables, with `sync=true`. A `reload` of one table has `key` and `columns`. */
export type TableChange = z.infer<typeof reloadSchema> | Extract<Notice, { op: "drop" }>;
export type Change = z.infer<typeof changeSchema>;
export type State = z.infer<typeof stateSchema>;
export type TransactionMessage = z.infer<typeof transactionSchema>;
export type SnapshotMessage = z.infer<typeof snapshotSchema>;
export type CheckpointMessage = z.infer<typeof checkpointSchema>;
export type HaltedMessage = z.infer<typeof haltedSchema>;
export type ErrorMessage = z.infer<typeof errorSchema>;
export type Message = z.infer<typeof messageSchema>;
export type Page = z.infer<typeof pageSchema>;
