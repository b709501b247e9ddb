import type { CaptureState } from "../../model/capture-state.ts";
import { tableKey } from "../../model/table-name.ts";
import type { Statement } from "../../mysql/sql/statement.ts";

/**
 * The writes that were logged as text and passed. The catalogue that cleared them was read later than they ran, so it lacked
 * any view, trigger or function that had been dropped in between. That DROP is still to come in the stream.
 */
export class PassedWrites {
  /** How many transactions the source had at the latest reading. */
  #until: bigint;
  readonly #targets: Set<string>;
  readonly #onChange: () => void;

  constructor(state: CaptureState["passedWrites"], onChange: () => void) {
    this.#until = BigInt(state?.until ?? 0);
    this.#targets = new Set(state?.targets);
    this.#onChange = onChange;
  }

  get state(): CaptureState["passedWrites"] {
    return this.#until === 0n ? undefined : { until: String(this.#until), targets: [...this.#targets] };
  }

  /** @param count How many transactions came before the write. */
  add(targets: Iterable<string>, count: bigint, until: bigint): void {
    if (until <= count + 1n) return;
    if (count >= this.#until) this.#targets.clear();
    for (const target of targets) this.#targets.add(target);
    this.#until = until;
    this.#onChange();
  }

  /** Whether this statement removed something through which one of them may have reached a captured table. */
  areDoubtedBy(statement: Statement, count: bigint): boolean {
    if (count >= this.#until) return false;
    if (statement.kind !== "ddl") return statement.kind === "inert" && statement.dropsIndirection === true;
    // A table takes its triggers with it.
    return statement.notices.some(
      ({ op, schema, table }) =>
        table === null || ((op === "drop" || op === "rename") && this.#targets.has(tableKey({ schema, table }))),
    );
  }
}
