import type { CaptureState } from "../../model/capture-state.ts";
import { parseTableKey, tableKey } from "../../model/table-name.ts";
import type { DroppedIndirections, Statement } from "../../mysql/sql/statement.ts";

/**
 * The writes that were logged as text and passed. The catalogue that cleared them was read later than they ran, so it lacked
 * any view, trigger or function that had been dropped in between. That DROP is still to come in the stream.
 */
export class PassedWrites {
  /** How many transactions the source had at the latest reading. */
  #until: bigint;
  readonly #targets: Set<string>;
  /** Whether there were functions that may write, which a view could have called. */
  #viewsMayWrite: boolean;
  readonly #onChange: () => void;

  constructor(state: CaptureState["passedWrites"], onChange: () => void) {
    this.#until = BigInt(state?.until ?? 0);
    this.#targets = new Set(state?.targets);
    this.#viewsMayWrite = state?.viewsMayWrite ?? false;
    this.#onChange = onChange;
  }

  get state(): CaptureState["passedWrites"] {
    if (this.#until === 0n) return undefined;
    return { until: String(this.#until), targets: [...this.#targets], viewsMayWrite: this.#viewsMayWrite };
  }

  /** @param count How many transactions came before the write. */
  add(targets: Iterable<string>, viewsMayWrite: boolean, count: bigint, until: bigint): void {
    if (until <= count + 1n) return;
    if (count >= this.#until) {
      this.#targets.clear();
      this.#viewsMayWrite = false;
    }
    this.#viewsMayWrite ||= viewsMayWrite;
    for (const target of targets) this.#targets.add(target);
    this.#until = until;
    this.#onChange();
  }

  /** Whether this statement removed something through which one of them may have reached a captured table. */
  areDoubtedBy(statement: Statement, count: bigint): boolean {
    if (count >= this.#until) return false;
    if (statement.kind === "inert") return statement.dropped !== undefined && this.#mayHaveUsed(statement.dropped);
    if (statement.kind !== "ddl") return false;
    // A table takes its triggers with it.
    return statement.notices.some(
      ({ op, schema, table }) =>
        table === null || ((op === "drop" || op === "rename") && this.#targets.has(tableKey({ schema, table }))),
    );
  }

  #mayHaveUsed({ type, names }: DroppedIndirections): boolean {
    if (type === "FUNCTION") return true;
    if (type === "VIEW") return this.#viewsMayWrite || names.some((name) => this.#targets.has(tableKey(name)));
    // A trigger is in its table's schema.
    return [...this.#targets].some((key) => parseTableKey(key).schema === names[0]?.schema);
  }
}
