import type { Opening } from "../../log/segment.ts";
import type { CaptureSpec } from "../../model/capture.ts";
import type { HaltDetails, HaltReason } from "../../model/halts.ts";
import type { InterruptionTraits } from "../../model/interruption.ts";
import type { Start } from "../../model/start.ts";
import type { TableRecord } from "../../model/table-shape.ts";
import type { SourceAddress } from "../../mysql/address.ts";
import type { ResumePoint } from "../../supervisor/gap-permit.ts";
import type { Liveness } from "../../supervisor/liveness.ts";
import type { StoreSettings } from "../cascades/keeper.ts";
import type { CascadeNews } from "../cascades/states.ts";
import type { Parcel } from "./block-slots.ts";
import type { ResumeOptions } from "./resume-options.ts";

/** What the thread that reads MySQL is told when it starts. One thread serves one connection. */
export interface Assignment {
  /** The release that the host runs. */
  readonly version: string;
  readonly source: SourceAddress;
  readonly serverId: number;
  readonly liveness: Liveness;
  /** As it was configured. What it means depends on whether the source folds names. */
  readonly capture: CaptureSpec;
  /** Where the log ends or, for an empty one, where it is to begin. */
  readonly position: Pick<Opening, "gtidSet" | "anchor"> | { readonly start: Start };
  /** What the log holds of its tables there. */
  readonly tables: readonly TableRecord[];
  readonly state: Opening["state"];
  readonly xaDirectory: string;
  readonly sourceDirectory: string;
  readonly cascadeStore: StoreSettings;
  readonly spillPath: string;
  /** The memory of a `WriteWindow`. */
  readonly window: SharedArrayBuffer;
  /** The memory of `BlockSlots`. */
  readonly slots: SharedArrayBuffer;
}

/** What that thread tells the host, in order. */
export type Report =
  /** Said now and then, so that a thread that is stuck can be told from one that is idle. */
  | { type: "alive" }
  | { type: "established" }
  /** The source is the right one. An empty log is to begin at `begin`; another is to note a newly dated `anchor`. */
  | { type: "verified"; begin?: ResumePoint; anchor?: Opening["anchor"]; foldsNames?: boolean }
  /** Sent after `verified` and the first table records, so that whoever sees the feed streaming finds its tables. */
  | { type: "streaming" }
  /** `count` is the size of the GTID set once these blocks are in the log. */
  | { type: "blocks"; blocks: Parcel[]; bytes: number; count: bigint }
  /** The blocks so far hold all that the source had at that time. */
  | { type: "caughtUp"; at: number }
  | ({ type: "cascades" } & CascadeNews)
  | { type: "interrupted"; message: string; traits: InterruptionTraits }
  | { type: "halted"; reason: HaltReason; message: string; details: HaltDetails; options?: ResumeOptions };
