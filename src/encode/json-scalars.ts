import { Undecodable } from "../model/bytes/byte-reader.ts";
import { putAscii } from "../model/bytes/literal.ts";
import { putUnquotedBase64 } from "./binary.ts";
import { ColumnType } from "./column-type.ts";
import { decimalSize, putDecimal } from "./decimal.ts";
import { putDouble } from "./floats.ts";
import { putJsonTemporal } from "./temporal.ts";
import { putQuote } from "./value-writer.ts";
import type { ValueWriter } from "./value-writer.ts";

/** The server breaks its base64 into lines of 76 characters. */
const BASE64_LINE_BYTES = 57;

/** As the server prints a double within a document, where `1.0` is not `1`. */
export function putJsonDouble(target: DataView, at: number, value: number): number {
  const size = Math.abs(value);
  const isWhole = Number.isInteger(value);
  if (isWhole && size < 1e15) return putAscii(target, putDouble(target, at, value), ".0");
  if (isWhole || size < 1e-15) return putAscii(target, at, value.toExponential().replace("+", ""));
  if (size >= 1e-6 || Number.isNaN(size)) return putDouble(target, at, value);
  const [digits = "", zeros] = size.toExponential().replace(".", "").split("e-");
  return putAscii(target, at, `${value < 0 ? "-" : ""}0.${"0".repeat(Number(zeros) - 1)}${digits}`);
}

/** A value of an SQL type that JSON lacks, as the server prints it. */
export function putOpaque(target: DataView, at: number, type: number, source: DataView, start: number, end: number) {
  switch (type) {
    case ColumnType.NEWDECIMAL:
      return putOpaqueDecimal(target, at, source, start, end);
    case ColumnType.DATE:
      return putJsonTemporal(target, at, readPacked(source, start, end), "date");
    case ColumnType.TIME:
      return putJsonTemporal(target, at, readPacked(source, start, end), "time");
    case ColumnType.DATETIME:
    case ColumnType.TIMESTAMP:
      return putJsonTemporal(target, at, readPacked(source, start, end), "datetime");
    default:
      at = putAscii(target, at, `"base64:type${type}:`);
      for (let from = start; from < end; from += BASE64_LINE_BYTES) {
        if (from > start) at = putAscii(target, at, "\\n");
        at = putUnquotedBase64(target, at, source, from, Math.min(from + BASE64_LINE_BYTES, end));
      }
      return putQuote(target, at);
  }
}

/** Precision u8, scale u8, then the number as a column holds it. */
const putOpaqueDecimal: ValueWriter = (target, at, source, start, end) => {
  const [precision, scale] = end - start < 2 ? [0, 0] : [source.getUint8(start), source.getUint8(start + 1)];
  if (end - start - 2 !== decimalSize(precision, scale)) {
    throw new Undecodable("a DECIMAL in a JSON document has the wrong size");
  }
  return putDecimal(target, at, source, start + 2, precision, scale);
};

function readPacked(source: DataView, start: number, end: number): bigint {
  if (end - start !== 8) throw new Undecodable("a time in a JSON document has the wrong size");
  return source.getBigInt64(start, true);
}
