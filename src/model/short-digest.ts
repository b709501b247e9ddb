import { createHash } from "node:crypto";

/** 48 bits that stand for a value, where all that matters is whether it has changed. */
export const shortDigest = (value: unknown): number =>
  createHash("sha256").update(JSON.stringify(value)).digest().readUIntBE(0, 6);
