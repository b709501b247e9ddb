/** A checkpoint of `sync=true` begins with one of these, and a plain checkpoint follows. */
export const SYNC_PREFIX = { SETTLED: "y1", REPAIRING: "r1" } as const;

/** In a plain checkpoint's bytes. */
const AT = { COUNT: 8, CHANGE: 28 } as const;
const PLAIN = new RegExp(`^(?:${SYNC_PREFIX.SETTLED})?(A[\\w-]{47})`);

/**
 * Whether a subscriber that has applied all up to a checkpoint has every write from before a barrier. Within a snapshot
 * or a reload it has not. It uses nothing of Node's, since clients in browsers ask it.
 */
export function hasPassed(checkpoint: string, barrier: string): boolean {
  const [reached, needed] = [checkpoint, barrier].map(wholeTransactionsAt);
  return reached !== undefined && needed !== undefined && reached >= needed;
}

function wholeTransactionsAt(checkpoint: string): bigint | undefined {
  const plain = PLAIN.exec(checkpoint)?.[1];
  if (plain === undefined) return undefined;
  const bytes = Uint8Array.from(atob(plain.replaceAll("-", "+").replaceAll("_", "/")), (byte) => byte.charCodeAt(0));
  const fields = new DataView(bytes.buffer);
  return fields.getBigUint64(AT.COUNT) - BigInt(fields.getUint32(AT.CHANGE) > 0);
}
