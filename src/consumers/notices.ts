import type { ConsumerRecord } from "./record.ts";

/* A webhook is told once of each halt or error. A notice names it: the halt's time, or the error's code. */

const HALT_NOTICE = "halted at ";

export const haltNotice = (at: string): string => HALT_NOTICE + at;

export const isHalt = (notice: string | undefined): boolean => notice?.startsWith(HALT_NOTICE) === true;

/** Another gateway meets the same halt at another time, and may meet the same loss under another code. */
export const wasNoticed = ({ noticed }: ConsumerRecord, notice: string, byAnother: boolean): boolean =>
  notice === noticed || (byAnother && noticed !== undefined && isHalt(notice) === isHalt(noticed));

/** The record once the feed is known to go on, so that the next halt is not taken for the one that was posted. */
export const pastHalt = (record: ConsumerRecord): ConsumerRecord =>
  isHalt(record.noticed) ? { ...record, noticed: undefined } : record;
