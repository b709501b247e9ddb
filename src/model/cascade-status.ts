import { z } from "zod";

/** Why a table's cascades cannot be given as rows. Each sentence is free of row values. */
export const CASCADE_REASONS = {
  turned_off: "--cascade-store-size is 0.",
  not_loaded: "The store does not have this table yet.",
  redefined: "DDL has changed it, or a table above it.",
  hidden: "The account cannot read it or one of its parents, or a parent does not exist.",
  hidden_schemas:
    "The capture matches more than the account can see, so a notice for any table follows a parent's delete.",
  excluded_column: "One of its foreign keys has an excluded column.",
  key_type: "One of its foreign keys joins columns whose values the gateway cannot compare as InnoDB does.",
  collation: "One of its foreign keys has a collation, or a value with a character, that the gateway cannot follow.",
  generated_column: "A generated column depends on a foreign key that a rule changes.",
  rule_order: "Two rules reached one row, and the outcome depends on InnoDB's order.",
  copy_differs: "The binary log has a row that differs from the store's.",
  unreadable_write: "A write to it, or to a table above it, was logged as text or in part.",
  row_too_large: "It has a row of over 32 MiB.",
  over_size: "It does not fit in --cascade-store-size.",
  disk_low: "The disk has too little free space.",
  store_failed: "The store was damaged, or could not be opened or written.",
  gave_way: "Its load gave way to DDL, or began during a cascade, and will be tried again.",
  load_failed: "Its rows could not be read from MySQL.",
} as const;

export type CascadeReason = keyof typeof CASCADE_REASONS;

export const CASCADE_STATES = ["loading", "rows", "notices"] as const;

const cascadeTableSchema = z.object({
  schema: z.string(),
  table: z.string(),
  state: z.enum(CASCADE_STATES).describe("Cascades into it arrive as rows only in the state `rows`."),
  why: z.string().nullable().describe("Why they do not, and how far a load has got."),
  reason: z.enum(Object.keys(CASCADE_REASONS)).optional().describe("The same as a code."),
});

export const cascadeStatusSchema = z.object({
  ready: z.boolean().describe("The foreign keys have been read, and no table is loading."),
  tables: z.array(cascadeTableSchema).describe("The captured tables whose rows a foreign key can change unlogged."),
  storeBytes: z.number().describe("How much of `--cascade-store-size` is in use."),
});

export type CascadeStatus = z.infer<typeof cascadeStatusSchema>;
export type CascadeTable = z.infer<typeof cascadeTableSchema>;
