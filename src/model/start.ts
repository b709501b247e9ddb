import type { Position } from "./checkpoint.ts";

/** Where an empty log begins. */
export type Start =
  | { readonly kind: "now" | "earliest" }
  | { readonly kind: "gtids"; readonly gtidSet: string }
  | { readonly kind: "checkpoint"; readonly position: Position }
  /** In microseconds. */
  | { readonly kind: "time"; readonly time: number };
