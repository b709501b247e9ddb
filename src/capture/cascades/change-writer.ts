import type { ChangeSink } from "../../model/layout/change-sink.ts";
import { AFTER_LABEL, BEFORE_LABEL } from "../../model/layout/row-layout.ts";
import type { RowOp } from "../../model/messages.ts";
import type { TablePlan } from "./plan.ts";
import { NULL, headOf, memberOf } from "./rows.ts";
import type { Row } from "./rows.ts";

/** Writes one table's changes from its rows, byte for byte as the encoder would. */
export class ChangeWriter {
  readonly #heads: Record<RowOp, string>;
  readonly #members: readonly string[];
  readonly #key: readonly number[];
  readonly #all: readonly number[];

  constructor(plan: TablePlan) {
    this.#heads = { insert: headOf("insert", plan), update: headOf("update", plan), delete: headOf("delete", plan) };
    this.#members = plan.columns.map(memberOf);
    this.#key = plan.key;
    this.#all = plan.columns.map((_, column) => column);
  }

  /** A row whose key changes is deleted and inserted, so that applying changes by key is always right. */
  write(sink: ChangeSink, before: Row | undefined, after: Row | undefined): void {
    if (before && after && this.#key.some((column) => before[column] !== after[column])) {
      this.write(sink, before, undefined);
      return this.write(sink, undefined, after);
    }
    let text = this.#heads[before ? (after ? "update" : "delete") : "insert"];
    text += this.#key.length === 0 ? NULL : this.#objectOf((after ?? before)!, this.#key);
    if (before) text += BEFORE_LABEL + this.#objectOf(before, this.#all);
    if (after) text += AFTER_LABEL + this.#objectOf(after, this.#all);
    sink.beginChange();
    const { out } = sink;
    out.reserve(text.length + 1);
    out.length += out.bytes.write(`${text}}`, out.length, "latin1");
  }

  #objectOf(row: Row, columns: readonly number[]): string {
    let text = "";
    for (const column of columns) text += (text === "" ? "{" : ",") + this.#members[column]! + row[column]!;
    return `${text}}`;
  }
}
