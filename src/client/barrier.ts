/** A checkpoint of `sync=true` begins with one of these, and a plain checkpoint follows. */
export const SYNC_PREFIX = { SETTLED: "y1", REPAIRING: "r1" } as const;

/** In a plain checkpoint's bytes. */
const AT = { TIME: 0, COUNT: 8, CHANGE: 28 } as const;
/** The first byte is the version. */
const TIME_BITS = 56;
const PLAIN = new RegExp(`^(?:${SYNC_PREFIX.SETTLED})?(A[\\w-]{47})`);

interface Place {
  /** Of whole transactions. It starts again when the source is reset. */
  readonly count: bigint;
  /** When the last one committed; 0 if unknown. */
  readonly time: bigint;
}

/**
 * Whether a subscriber that has applied all up to a checkpoint has every write from before a barrier. Within a snapshot
 * or a reload it has not. It uses nothing of Node's, since clients in browsers ask it.
 */
export function hasPassed(checkpoint: string, barrier: string): boolean {
  const [reached, needed] = [checkpoint, barrier].map(placeOf);
  return reached !== undefined && needed !== undefined && reached.count >= needed.count && reached.time >= needed.time;
}

/**
 * Whether counts and times fail to agree on which came first. The source may then have been reset between the two, or
 * it only commits out of the order of time, as a replica of several sources does.
 */
export function isOrderInDoubt(checkpoint: string, barrier: string): boolean {
  const [reached, needed] = [checkpoint, barrier].map(placeOf);
  if (reached === undefined || needed === undefined) return false;
  if (reached.count < needed.count) return reached.time > needed.time;
  return reached.time < needed.time || (needed.time === 0n && reached.time > 0n);
}

function placeOf(checkpoint: string): Place | undefined {
  const plain = PLAIN.exec(checkpoint)?.[1];
  if (plain === undefined) return undefined;
  const bytes = Uint8Array.from(atob(plain.replaceAll("-", "+").replaceAll("_", "/")), (byte) => byte.charCodeAt(0));
  const fields = new DataView(bytes.buffer);
  return {
    count: fields.getBigUint64(AT.COUNT) - BigInt(fields.getUint32(AT.CHANGE) > 0),
    time: BigInt.asUintN(TIME_BITS, fields.getBigUint64(AT.TIME)),
  };
}
