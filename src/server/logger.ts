import { writeSync } from "node:fs";
import { Socket } from "node:net";
import { pino } from "pino";
import type { Logger } from "pino";

const STANDARD_OUTPUT = 1;

/**
 * JSON lines on standard output. A file there may share a full disk with the data directory, and pino's own writer
 * would then throw and hang, just when the gateway has a halt to report.
 */
export function jsonLogger(): Logger {
  return process.stdout instanceof Socket ? pino() : pino({}, { write: writeIfPossible });
}

function writeIfPossible(line: string): void {
  try {
    writeSync(STANDARD_OUTPUT, line);
  } catch {
    // There is nowhere to say so.
  }
}
