import { deflateRawSync, inflateRawSync } from "node:zlib";
import { z } from "zod";
import { SYNC_PREFIX } from "../../client/barrier.ts";
import { mangled, seal, unseal } from "../sealed-checkpoint.ts";
import { rowsStageSchema, targetSchema } from "../snapshot/snapshot-checkpoint.ts";
import { causeSchema, joined } from "./causes.ts";
import { viewSchema } from "./view.ts";

/*
 * A checkpoint of `sync=true` is sealed as a snapshot's is, around its state as deflated JSON. The prefix says whether
 * the copy is settled. It names only tables that its subscriber has been allowed to see, and nothing in it is trusted.
 */
const MOST_STATE_BYTES = 256 << 10;

const causes = z
  .array(causeSchema)
  .transform((given) => joined(given))
  .readonly();

const stateSchema = z.object({
  view: viewSchema,
  /** These tables' changes are dropped, and they are read again from `due` on. */
  stale: z.object({ causes, due: z.number() }).optional(),
  /** These tables are being read, and the log stands still meanwhile. `isFirst` if the copy had nothing before. */
  reload: z.object({ causes, began: z.number(), isFirst: z.boolean(), stage: rowsStageSchema }).optional(),
  /** The rows that were read last agree with the log once it has so many transactions. */
  target: targetSchema.optional(),
  /** These were read lately, and not again before `until`. `repeats` counts how often since the copy was last current. */
  rest: z.object({ causes, until: z.number(), repeats: z.int() }).optional(),
});

export type SyncState = Readonly<z.infer<typeof stateSchema>>;

/** Whether the copy is what the source held at its place in the log. */
export const isSettled = ({ stale, reload, target }: SyncState): boolean => !stale && !reload && target === undefined;

/** Gives checkpoints for one state, which is encoded only once. */
export function checkpointsOf(state: SyncState): (plain: string) => string {
  const body = deflateRawSync(JSON.stringify(state)).toString("base64url");
  const prefix = isSettled(state) ? SYNC_PREFIX.SETTLED : SYNC_PREFIX.REPAIRING;
  return (plain) => seal(prefix, plain, body);
}

/** @throws Refusal */
export function decodeSyncCheckpoint(checkpoint: string): { plain: string; state: SyncState } {
  const { plain, body } = unseal(checkpoint);
  try {
    const json = inflateRawSync(body, { maxOutputLength: MOST_STATE_BYTES }).toString();
    return { plain, state: stateSchema.parse(JSON.parse(json)) };
  } catch {
    throw mangled();
  }
}
