import { z } from "zod";
import { toggle } from "../config/units.ts";
import { remoteSchema, texts } from "./options.ts";

const text = z.string().optional();

export const tailOptions = remoteSchema.extend({
  from: text.describe("now (the default), earliest, snapshot, or a checkpoint."),
  tables: texts.describe("Table patterns, such as shop.orders,shop.item_*"),
  ops: texts.describe("Row operations to keep: insert,update,delete"),
  columns: texts.describe("Columns to keep. Key columns always stay."),
  where: texts.describe('Rows to keep, as JSON: {"tenant":7,"status":["paid","shipped"]}'),
  consumer: text.describe("In place of the five above: what a named consumer has yet to take. It is not moved."),
  checkpointFile: text.describe("Keeps the position of the output. Once it exists, it beats --from."),
  format: z
    .enum(["text", "json"], { error: "must be text or json" })
    .optional()
    .describe("text or json. By default text on a terminal, and json in a pipe."),
  untilUpToDate: toggle.default(false).describe("Exit once everything so far has been printed."),
});
