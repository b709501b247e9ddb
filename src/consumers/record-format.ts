import { crc32 } from "node:zlib";
import { Refusal } from "../model/errors.ts";
import type { ConsumerRecord } from "./record.ts";

/*
 * Whatever a store keeps is sealed:
 *   tailrace-consumer <version> <CRC-32 of the rest>\n
 *   <the rest>
 * For a record, the rest is one line of JSON. In a file, the body of its delivery follows that.
 */
const VERSION = 2;
const HEADER = /^tailrace-consumer (\d+) (\d+)\n/;
const LONGEST_HEADER = 64;

/** What every use of a consumer meets if what is stored of it cannot be trusted. */
export class DamagedRecord extends Refusal {
  constructor(name: string, why: string) {
    super("internal", `What is stored of consumer ${name} ${why}. Restore it and restart, or DELETE the consumer.`);
  }
}

export function seal(...parts: Buffer[]): Buffer {
  const checksum = parts.reduce((sum, bytes) => crc32(bytes, sum), 0);
  return Buffer.concat([Buffer.from(`tailrace-consumer ${VERSION} ${checksum}\n`), ...parts]);
}

/** @throws DamagedRecord */
export function unseal(name: string, bytes: Buffer): Buffer {
  const [header = "", version, checksum] = HEADER.exec(bytes.toString("latin1", 0, LONGEST_HEADER)) ?? [];
  if (Number(version) > VERSION) throw new DamagedRecord(name, "comes from a later release");
  const rest = bytes.subarray(header.length);
  if (Number(checksum) !== crc32(rest)) throw new DamagedRecord(name, "is damaged");
  return rest;
}

export const encodeRecord = (record: ConsumerRecord, ...tail: Buffer[]): Buffer =>
  seal(Buffer.from(`${JSON.stringify(record)}\n`), ...tail);

/** Gives the record, and what follows it. @throws DamagedRecord */
export function decodeRecord(name: string, bytes: Buffer): { record: ConsumerRecord; tail: Buffer } {
  const rest = unseal(name, bytes);
  const end = rest.indexOf("\n");
  const { lease, delivery, ...record } = JSON.parse(rest.toString("utf8", 0, end));
  // Version 1 does not say what a page holds. If it fails, narrowing reads it again and finds out.
  const summarized = (page: object | undefined): unknown => page && { holds: "transactions", ...page };
  return {
    record: { ...record, lease: summarized(lease), delivery: summarized(delivery) },
    tail: rest.subarray(end + 1),
  };
}
