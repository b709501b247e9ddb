import type { Halt } from "../model/halts.ts";
import { Interruption } from "../model/interruption.ts";

const NO_DESCRIPTORS = "The gateway has run out of file descriptors.";
const FILES_MISSING = "Some of the gateway's installed files are missing. If it is being upgraded, restart it.";

/** By the `code` of the error behind a halt. */
const PROBLEMS = new Map<unknown, string>([
  ["EMFILE", NO_DESCRIPTORS],
  ["ENFILE", NO_DESCRIPTORS],
  ["MODULE_NOT_FOUND", FILES_MISSING],
  ["ERR_MODULE_NOT_FOUND", FILES_MISSING],
]);

/** Some failures belong to this process and this moment. They say nothing of the log or the source, and are no halt. */
export function passingFailure({ details }: Halt): Interruption | undefined {
  const problem = PROBLEMS.get(details.code);
  return problem === undefined ? undefined : new Interruption(problem, { problem });
}
