import { rowHead } from "../../model/layout/row-layout.ts";
import type { RowOp } from "../../model/messages.ts";
import type { TablePlan } from "./plan.ts";

/**
 * The JSON of each of a plan's columns, exactly as the feed has it. Here each character of a string stands for one byte,
 * so nothing is decoded on the way through the store.
 */
export type Row = readonly string[];

export const NULL = "null";
/** In a stored image. JSON has no bare tab. */
export const BETWEEN_VALUES = "\t";

export const toBytes = (text: string): string => Buffer.from(text).toString("latin1");
export const fromBytes = (bytes: string): string => Buffer.from(bytes, "latin1").toString();

/** What precedes a value in an image, and a change's key. */
export const memberOf = (column: string): string => toBytes(`${JSON.stringify(column)}:`);
export const headOf = (op: RowOp, { name }: TablePlan): string => toBytes(rowHead(op, name));
