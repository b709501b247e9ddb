import { QUOTE } from "../../bytes/ascii.ts";
import { Undecodable } from "../../bytes/byte-reader.ts";
import type { ByteWriter } from "../../bytes/byte-writer.ts";
import { writeUnquotedBase64 } from "./binary.ts";
import { ColumnType } from "./column-type.ts";
import { decimalSize, writeDecimal } from "./decimal.ts";
import { writeDouble } from "./floats.ts";
import { writeJsonTemporal } from "./temporal.ts";

/** The server breaks its base64 into lines of 76 characters. */
const BASE64_LINE_BYTES = 57;

/** As the server prints a double within a document, where `1.0` is not `1`. */
export function writeJsonDouble(out: ByteWriter, value: number): void {
  const size = Math.abs(value);
  const isWhole = Number.isInteger(value);
  if (isWhole ? size < 1e15 : size >= 1e-6 || Number.isNaN(size)) {
    writeDouble(out, value);
    if (isWhole) out.ascii(".0");
  } else if (isWhole || size < 1e-15) {
    out.ascii(value.toExponential().replace("+", ""));
  } else {
    const [digits = "", zeros] = size.toExponential().replace(".", "").split("e-");
    out.ascii(`${value < 0 ? "-" : ""}0.${"0".repeat(Number(zeros) - 1)}${digits}`);
  }
}

/** A value of an SQL type that JSON lacks, as the server prints it. */
export function writeOpaque(out: ByteWriter, type: number, bytes: Buffer, start: number, end: number): void {
  switch (type) {
    case ColumnType.NEWDECIMAL:
      return writeOpaqueDecimal(out, bytes, start, end);
    case ColumnType.DATE:
      return writeJsonTemporal(out, readPacked(bytes, start, end), "date");
    case ColumnType.TIME:
      return writeJsonTemporal(out, readPacked(bytes, start, end), "time");
    case ColumnType.DATETIME:
    case ColumnType.TIMESTAMP:
      return writeJsonTemporal(out, readPacked(bytes, start, end), "datetime");
    default:
      out.ascii(`"base64:type${type}:`);
      for (let at = start; at < end; at += BASE64_LINE_BYTES) {
        if (at > start) out.ascii("\\n");
        writeUnquotedBase64(out, bytes, at, Math.min(at + BASE64_LINE_BYTES, end));
      }
      out.byte(QUOTE);
  }
}

/** Precision u8, scale u8, then the number as a column holds it. */
function writeOpaqueDecimal(out: ByteWriter, bytes: Buffer, start: number, end: number): void {
  if (end - start < 2 || end - start - 2 !== decimalSize(bytes[start]!, bytes[start + 1]!)) {
    throw new Undecodable("a DECIMAL in a JSON document has the wrong size");
  }
  writeDecimal(out, bytes, start + 2, bytes[start]!, bytes[start + 1]!);
}

function readPacked(bytes: Buffer, start: number, end: number): bigint {
  if (end - start !== 8) throw new Undecodable("a time in a JSON document has the wrong size");
  return bytes.readBigInt64LE(start);
}
