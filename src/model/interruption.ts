/** A failure that a new connection may cure. Whether to try one is the supervisor's decision. */
export class Interruption extends Error {
  override readonly name = "Interruption";
  /** Whether the other side went silent, and did not close or refuse. */
  readonly stalled: boolean;

  constructor(message: string, stalled = false) {
    super(message);
    this.stalled = stalled;
  }
}
