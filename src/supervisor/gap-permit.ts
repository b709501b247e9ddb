import { z } from "zod";
import { lossSchema } from "../model/gap.ts";
import { Halt } from "../model/halts.ts";
import type { HaltDetails, HaltReason } from "../model/halts.ts";

/** A place from which a feed could go on. */
const resumePointSchema = z.object({
  gtidSet: z.string(),
  anchor: z.object({ gtid: z.string(), committedAt: z.number() }).optional(),
  historyChanged: z.boolean(),
  /** For its checkpoint. */
  committedAt: z.number(),
});

/** A way past a halt: where it leads, and what it costs. */
export const detourSchema = z.object({
  to: resumePointSchema,
  loss: lossSchema,
  /** Set if it leads to the source's position at the time: tells that source's history from any other. */
  incarnation: z.string().optional(),
});

export type ResumePoint = z.infer<typeof resumePointSchema>;
export type Detour = z.infer<typeof detourSchema>;

/** A halt that says exactly what accepting a gap would step over. That is stored with it. */
export class PassableHalt extends Halt {
  readonly detour: Detour;

  constructor(reason: HaltReason, message: string, details: HaltDetails, detour: Detour) {
    super(reason, message, details);
    this.detour = detour;
  }
}

export const detourOf = (halt: Halt): Detour | undefined => (halt instanceof PassableHalt ? halt.detour : undefined);

/** An operator's consent to lose what one halt stood for or, with `toNow`, all up to the source's present position. */
export interface GapPermit {
  readonly halt: Halt;
  readonly toNow: boolean;
}

/** What an operator asks for. */
export interface ResumeRequest {
  readonly acceptGap?: boolean;
  readonly toNow?: boolean;
  /** The halt that the operator has read. If another stands by now, or none, the request is refused. */
  readonly haltId?: string;
}
