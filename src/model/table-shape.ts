import { z } from "zod";

const columnSchema = z
  .object({
    name: z.string(),
    type: z.string().describe("As MySQL spells it: `bigint unsigned`, `decimal(12,2)`, `enum('new','paid')`."),
    nullable: z.boolean(),
  })
  .readonly();

const name = z.object({ schema: z.string(), table: z.string() });

export const shapeSchema = z.object({
  key: z
    .array(z.string())
    .readonly()
    .nullable()
    .describe("The primary key's columns, or null for a table without one."),
  columns: z.array(columnSchema).readonly(),
});

export const tableSchema = name.extend(shapeSchema.shape).readonly();

export const tableRecordSchema = name
  .extend({
    /** Null where no captured table is known by this name. */
    shape: shapeSchema.nullable(),
    /** Columns that a table of this name has had. Those that its shape now lacks count as lost. */
    former: z.array(z.string()).readonly(),
    /** Those of `former` that only earlier tables of this name had. They do not follow a rename. */
    inherited: z.array(z.string()).readonly().optional(),
    /** The latest names that this table had before. Changes that are stored elsewhere can outlast the log's renames. */
    formerNames: z.array(name).readonly().optional(),
    /** The index that is the key, and the AUTO_INCREMENT column, where known. They decide what an ALTER does to rows. */
    keyIndex: z.string().optional(),
    autoIncrement: z.string().optional(),
    /** Whether its default character set is any but `binary`, which would turn a column of text into bytes. */
    defaultsToText: z.boolean().optional(),
    /** Each generated column, with a digest of its expression, where known. */
    expressions: z
      .array(z.tuple([z.string(), z.number()]))
      .readonly()
      .optional(),
    /** Of its columns and key as the catalogue first showed them. Only logged DDL that may change them clears it. */
    digest: z.number().optional(),
    /** The same for a table that is granted column by column, of all its columns as COM_FIELD_LIST gives them. */
    listedDigest: z.number().optional(),
    /** Set from DDL that may have changed the shape, until the catalogue or a row shows the new one. */
    isStale: z.literal(true).optional(),
  })
  .readonly();

export type ColumnShape = z.infer<typeof columnSchema>;
/** A table's columns and key, at some place in the log. */
export type TableShape = z.infer<typeof tableSchema>;
/** What the log says of a table's name, from some place on. It replaces the record before it. */
export type TableRecord = z.infer<typeof tableRecordSchema>;

/** An integer's display width has no bearing on its values. */
export const withoutWidth = (type: string): string => type.replace(/^(\w*int)\(\d+\)/, "$1");
