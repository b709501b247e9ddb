import { z } from "zod";
import { cascadeStatusSchema } from "./cascade-status.ts";
import { gapSchema } from "./gap.ts";
import { messageSchema, stateSchema } from "./messages.ts";

export const haltRecordSchema = z.object({
  id: z.string().describe("Which halt this is. Send it as `haltId` when you resume."),
  reason: z.string(),
  message: z.string(),
  at: z.string(),
  loss: z.string().describe("Whether data is lost."),
  remedy: z.string(),
  checkpoint: z.string().nullable(),
  gtidSet: z.string().nullable(),
  details: z.record(z.string(), z.union([z.string(), z.number(), z.array(z.string()).readonly()])),
});

const budget = z.object({ used: z.number(), max: z.number() });

export const consumerStatusSchema = z.object({
  name: z.string(),
  checkpoint: z.string(),
  lagBytes: z.number().describe("How much of the log lies past its position."),
  lagMs: z.number().describe("The age of the oldest change that it has yet to acknowledge."),
  headroomBytes: z.number().describe("How much more the log may grow before retention by size overtakes it."),
  leased: z.boolean(),
  webhook: z.string().nullable().describe("The endpoint's origin."),
  deadLetters: z.number().describe("How many transactions it has set aside."),
  lastError: z
    .object({
      at: z.string(),
      message: z.string(),
      checkpoint: z.string().describe("That of the first message of the page that fails, or else the position."),
      attempts: z.number().describe("How often that page has failed. 0 if the fault is not the handler's."),
      since: z.string().describe("When it first failed."),
    })
    .nullable(),
});

export const deadLettersSchema = z.object({
  deadLetters: z.array(
    z.object({
      id: z.string(),
      at: z.string(),
      error: z.string(),
      retrying: z.boolean().describe("Whether it is being delivered again."),
      messages: z.array(messageSchema),
    }),
  ),
  next: z.string().optional().describe("If there are more: pass it as `after`."),
});

/** As the `haltId` of a resume, it names a stuck publisher, and so can never accept a halt of the feed. */
export const PUBLISHER_HALT_ID = "publisher";

export const publisherStateSchema = z.enum(["connecting", "publishing", "fenced", "stuck"]);

const publisherStatusSchema = z.object({
  stream: z.string(),
  state: publisherStateSchema.describe("`fenced` stands by for another publisher. `stuck` needs an operator."),
  problem: z.string().optional().describe("Why it is not publishing."),
  sequence: z.number().nullable().describe("The last message that it wrote."),
  checkpoint: z.string().nullable().describe("How far that message reaches."),
  lagBytes: z.number().describe("How much of the log it has yet to publish."),
});

export const statusSchema = z.object({
  state: stateSchema,
  reason: z.string().optional().describe("Why it is halted."),
  problem: z.string().optional().describe("Why it is not streaming, in one sentence."),
  checkpoint: z.string().nullable(),
  gtidSet: z.string().nullable().describe("All that is durable in the log."),
  upToDate: z.boolean(),
  lagMs: z.number().nullable().describe("How long the source has had something that the log lacks."),
  budgets: z.object({ commandRetries: budget, reconnectCycles: budget }),
  log: z.object({
    bytes: z.number(),
    maxBytes: z.number(),
    segments: z.number(),
    ageMs: z.number().describe("The age of the oldest segment."),
  }),
  gaps: z.array(gapSchema).describe("Each accepted gap that the log still holds, the oldest first."),
  totals: z
    .object({ transactions: z.number(), changes: z.number(), bytes: z.number() })
    .describe("Written to the log since the process started."),
  subscribers: z.object({
    total: z.number(),
    ws: z.number(),
    sse: z.number(),
    poll: z.number(),
    slowest: z
      .array(z.object({ transport: z.string(), since: z.string(), lagBytes: z.number() }))
      .describe("The twenty that are furthest behind."),
  }),
  consumers: z.array(consumerStatusSchema),
  cascades: cascadeStatusSchema.optional().describe("Absent on an edge."),
  publisher: publisherStatusSchema.optional().describe("With `--publish-url`."),
});

export type HaltRecord = z.infer<typeof haltRecordSchema>;
export type ConsumerStatus = z.infer<typeof consumerStatusSchema>;
export type DeadLetterStatus = z.infer<typeof deadLettersSchema>["deadLetters"][number];
export type PublisherStatus = z.infer<typeof publisherStatusSchema>;
export type Status = z.infer<typeof statusSchema>;
