/** Those above 63 are from sysexits.h. */
export const Exit = {
  OK: 0,
  /** The feed is not streaming yet, or the source has an unmet requirement. */
  NOT_READY: 1,
  HALTED: 2,
  UNREACHABLE: 69,
  REFUSED: 77,
  BAD_CONFIG: 78,
} as const;

/** Ends a command with one line on standard error. */
export class CommandError extends Error {
  override readonly name = "CommandError";
  readonly code: string;
  readonly exitCode: number;

  constructor(code: string, message: string, exitCode: number) {
    super(message);
    this.code = code;
    this.exitCode = exitCode;
  }
}
