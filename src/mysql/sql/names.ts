import { Halt } from "../../model/halts.ts";
import { foldName } from "../../model/name-case.ts";
import type { TableName } from "../../model/table-name.ts";
import { SqlTokens } from "./tokens.ts";
import type { Dialect } from "./tokens.ts";

/** All that a statement's meaning depends on, besides its text. */
export interface SqlContext extends Dialect {
  /** The statement as it was logged, before it was decoded. */
  readonly sql?: Uint8Array;
  readonly schema: string;
  readonly foldsNames: boolean;
  readonly isAtomicDdl: boolean;
}

export const unreadableStatement = (): Halt =>
  new Halt("unsupported_event", "The binary log holds a statement that Tailrace cannot read.");

/** Tokens that also resolve names, to the spelling that table maps have. */
export class SqlNames extends SqlTokens {
  readonly #context: SqlContext;

  constructor(sql: string, context: SqlContext) {
    super(sql, { ...context, isSingleByte: context.sql?.length === sql.length });
    this.#context = context;
  }

  get seesIdentifier(): boolean {
    return this.peek().kind === "word" || this.peek().kind === "name";
  }

  identifier(): string {
    if (!this.seesIdentifier) throw unreadableStatement();
    const { text } = this.take();
    return this.#context.foldsNames ? foldName(text) : text;
  }

  /** `a`, `a.b` or `a.b.c`. A closing `.*` is dropped. */
  path(): string[] {
    const path = [this.identifier()];
    while (this.accept(".") && !this.accept("*")) path.push(this.identifier());
    return path;
  }

  table(): TableName {
    return this.resolve(this.path());
  }

  tables(): TableName[] {
    return this.list(() => this.table());
  }

  resolve(path: readonly string[]): TableName {
    return { schema: path.at(-2) ?? this.#context.schema, table: path.at(-1) ?? "" };
  }

  list<Item>(readItem: () => Item): Item[] {
    const items = [readItem()];
    while (this.accept(",")) items.push(readItem());
    return items;
  }
}
