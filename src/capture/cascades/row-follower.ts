import type { TableDefinition } from "../../encode/table-definition.ts";
import { Halt } from "../../model/halts.ts";
import type { ChangeSink } from "../../model/layout/change-sink.ts";
import type { RowOp } from "../../model/messages.ts";
import type { BinlogEvent } from "../events/event.ts";
import { writeRows } from "../events/rows.ts";
import type { TableMap } from "../events/table-map.ts";
import type { TransactionSink } from "../transactions/transaction-sink.ts";
import { ChangeReader, HeldChanges } from "./change-reader.ts";
import { ChangeWriter } from "./change-writer.ts";
import type { Copies } from "./copies.ts";
import { Doubt, toDoubt } from "./doubt.ts";
import { withDescendants } from "./plan.ts";
import type { TablePlan } from "./plan.ts";
import { Resolver } from "./resolver.ts";
import type { RowChange } from "./resolver.ts";

/** A rows event, and what is known of it. */
export interface LoggedRows {
  readonly map: TableMap;
  readonly event: BinlogEvent;
  readonly operation: RowOp;
  /** Whether InnoDB ran the keys' actions for them. */
  readonly cascades: boolean;
}

/** Takes logged rows to the copies and on to the feed, each after the rows that it cascaded to, as MySQL 9.6 has them. */
export class RowFollower {
  /** How many cascaded rows it has written. */
  written = 0;
  readonly #copies: Copies;
  readonly #sink: TransactionSink;
  readonly #derived: ChangeSink;
  readonly #onOutdated: (plan: TablePlan) => void;
  readonly #resolver: Resolver;
  readonly #held = new HeldChanges();
  readonly #readers = new WeakMap<TableDefinition, { plan: TablePlan; reader: ChangeReader }>();
  readonly #writers = new WeakMap<TablePlan, ChangeWriter>();

  /** @param onOutdated Told of a table whose rows are not as the catalogue had them. */
  constructor(copies: Copies, sink: TransactionSink, onOutdated: (plan: TablePlan) => void) {
    this.#copies = copies;
    this.#sink = sink;
    this.#derived = {
      out: sink.out,
      beginChange() {
        sink.beginChange();
        sink.markDerived();
      },
    };
    this.#onOutdated = onOutdated;
    this.#resolver = new Resolver(copies.live, {
      onReached: (change) => copies.load?.record(change),
      onDone: (change) => this.#write(change),
    });
  }

  concerns(plan: TablePlan, { operation, cascades }: LoggedRows): boolean {
    const copies = this.#copies;
    const rule = operation === "delete" ? "onDelete" : "onUpdate";
    if (copies.hasCopy(plan.id)) return true;
    return cascades && plan.children.some(({ key, child }) => key[rule] !== "none" && copies.hasCopy(child.id));
  }

  /** Writes the rows too, if their table is captured. */
  follow(plan: TablePlan, rows: LoggedRows): void {
    const held = this.#held;
    let passedOn = 0;
    const passOn = (end: number): void => {
      for (; plan.isCaptured && passedOn < end; passedOn++) held.copyTo(this.#sink, passedOn);
    };
    try {
      this.#hold(plan, rows);
      const reader = this.#readerFor(plan, rows.map.definition);
      const copy = rows.operation === "insert" && this.#copies.live.get(plan.id);
      if (copy) copy.add(reader.entriesOf(held));
      else this.#resolve(plan, rows, reader, passOn);
    } catch (error) {
      const doubt = toDoubt(error);
      if (doubt.reason === "redefined") this.#onOutdated(plan);
      this.#copies.distrust(rows.cascades ? withDescendants([plan]) : [plan], {
        reason: doubt.reason,
        table: plan.name,
      });
    }
    passOn(held.starts.length);
    held.clear();
    this.#copies.keepToSize();
  }

  #resolve(plan: TablePlan, rows: LoggedRows, reader: ChangeReader, passOn: (end: number) => void): void {
    const held = this.#held;
    const text = held.text();
    for (let next = 0; next < held.starts.length; passOn(next)) {
      reader.read(held, text, next++);
      const { before } = reader;
      // The encoder gives an update of the primary key as a delete and an insert.
      if (rows.operation === "update" && reader.after === undefined) reader.read(held, text, next++);
      const change = { plan, before, after: reader.after, cascades: rows.cascades };
      this.#copies.load?.record(change);
      this.#resolver.apply(change);
    }
  }

  #hold({ isCaptured }: TablePlan, { map, event }: LoggedRows): void {
    try {
      writeRows(map, event, this.#held);
    } catch (error) {
      throw error instanceof Halt && !isCaptured ? new Doubt("unreadable_write") : error;
    }
  }

  #readerFor(plan: TablePlan, definition: TableDefinition): ChangeReader {
    const known = this.#readers.get(definition);
    if (known?.plan === plan) return known.reader;
    const columns = definition.columnNames!.filter((_, position) => !definition.leftOut.includes(position));
    const reader = new ChangeReader(plan, columns, definition.keyNames);
    this.#readers.set(definition, { plan, reader });
    return reader;
  }

  #write({ plan, before, after }: RowChange): void {
    if (!plan.isCaptured) return;
    if (!this.#writers.has(plan)) this.#writers.set(plan, new ChangeWriter(plan));
    this.#writers.get(plan)!.write(this.#derived, before, after);
    this.written++;
  }
}
