import { ByteReader, littleEndian } from "../../model/bytes/byte-reader.ts";
import type { Capture } from "../../model/capture.ts";
import type { Loss } from "../../model/gap.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import type { SourceQuery } from "../../mysql/source-query.ts";
import type { EventReader } from "../dump/event-reader.ts";
import { EventType, HEADER } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { payloadEvents } from "../events/payload.ts";
import { isBegin } from "../events/query-event.ts";
import { readStatement } from "../events/statement.ts";
import type { ServerTraits } from "../events/statement.ts";
import { FLAGS_SIZE, TABLE_ID_SIZE } from "../events/table-map.ts";

/** A halt is not kept waiting longer than this for the rest of its transaction. */
const PATIENCE_MS = 5000;
const MAX_KNOWN_IDS = 4096;
/** A statement of these kinds is followed by more of its transaction. */
const WITHIN_TRANSACTION = new Set(["begin", "write", "savepoint", "rollback_to"]);

type Context = ServerTraits & { readonly capture: Capture };

/**
 * Names the tables of the transaction that the feed halts in. The stream stops at the first that it cannot deliver, and
 * the transaction may be purged before anyone accepts the gap, so the rest of it is read at once, for nothing but names.
 */
export class SkippedTables {
  readonly #context: Context;
  /** Every table map passes through here, so a name is decoded only the first time that its id is seen. */
  readonly #byId = new Map<number, { readonly name: TableName; transaction: number }>();
  readonly #namedInText: TableName[] = [];
  #transaction = 0;
  /** SQL text may reach tables that it does not name, through views, triggers and functions. */
  #holdsText = false;
  #changesOldRows = false;
  #isWhole = false;

  constructor(context: Context) {
    this.#context = context;
  }

  /** Call with every event that the assembler has accepted. */
  see(event: BinlogEvent): void {
    switch (event.type) {
      case EventType.GTID:
      case EventType.TAGGED_GTID:
        this.#transaction++;
        this.#holdsText = this.#changesOldRows = false;
        if (this.#byId.size > MAX_KNOWN_IDS) this.#byId.clear();
        return;
      case EventType.FORMAT_DESCRIPTION:
        // A server that has restarted gives its ids to other tables.
        return this.#byId.clear();
      case EventType.TABLE_MAP:
        return this.#seeMap(event);
      case EventType.QUERY:
      case EventType.EXECUTE_LOAD_QUERY:
        this.#holdsText ||= !isBegin(event);
        return;
      case EventType.WRITE_ROWS:
      case EventType.XID:
        return;
      default:
        this.#changesOldRows = true;
    }
  }

  /** Reads from the event that halted the feed to the end of its transaction, as far as that can be done. */
  async readOn(halting: BinlogEvent, reader: EventReader, chunks: AsyncIterator<Buffer>): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    try {
      for (let event: BinlogEvent | undefined = halting; performance.now() < deadline; event = reader.next()) {
        if (event === undefined) {
          const chunk = await chunks.next();
          if (chunk.done) return;
          reader.push(chunk.value);
        } else if (event !== halting && isPastTransaction(event)) {
          return;
        } else if (this.#takeOrEnd(event)) {
          this.#isWhole = true;
          return;
        }
      }
    } catch {
      // The halt stands either way, and the list is left incomplete.
    }
  }

  async describe(query: SourceQuery): Promise<Pick<Loss, "tables" | "tablesComplete">> {
    const { capture } = this.#context;
    const mapped = [...this.#byId.values()].filter(({ transaction }) => transaction === this.#transaction);
    const all = [...mapped.map(({ name }) => name), ...this.#namedInText];
    const captured = new Map(
      all.filter((name) => capture.has(name.schema, name.table)).map((name) => [tableKey(name), name]),
    );
    if (captured.size === 0) return { tables: null, tablesComplete: false };
    const isPlain = this.#isWhole && !this.#holdsText;
    const tablesComplete =
      isPlain && (!this.#changesOldRows || (await this.#haveNoChildren(all, query).catch(() => false)));
    return { tables: [...captured.keys()].toSorted().map((key) => captured.get(key)!), tablesComplete };
  }

  /** A foreign key's rule changes rows that no event shows. */
  async #haveNoChildren(tables: readonly TableName[], query: SourceQuery): Promise<boolean> {
    const catalogue = new Catalogue(query, this.#context.capture);
    await catalogue.refresh(undefined);
    return !catalogue.hidesKeys && tables.every((table) => catalogue.referringTo(table).length === 0);
  }

  #seeMap({ bytes, start, end }: BinlogEvent): void {
    const body = start + HEADER.LENGTH;
    const id = littleEndian(bytes, body, TABLE_ID_SIZE);
    const known = this.#byId.get(id);
    if (known !== undefined) return void (known.transaction = this.#transaction);
    const reader = new ByteReader(bytes, body + TABLE_ID_SIZE + FLAGS_SIZE, end);
    const readName = (): string => {
      const name = reader.sized().toString();
      reader.uint(1);
      return this.#context.capture.spell(name);
    };
    this.#byId.set(id, { name: { schema: readName(), table: readName() }, transaction: this.#transaction });
  }

  /** Says whether the transaction ends with this event. */
  #takeOrEnd(event: BinlogEvent): boolean {
    this.see(event);
    switch (event.type) {
      case EventType.TRANSACTION_PAYLOAD:
        for (const inner of payloadEvents(event)) this.#takeOrEnd(inner);
        return true;
      case EventType.QUERY:
      case EventType.EXECUTE_LOAD_QUERY:
        return this.#takeStatement(event);
      default:
        return event.type === EventType.XID;
    }
  }

  #takeStatement(event: BinlogEvent): boolean {
    const { statement } = readStatement(event, this.#context);
    const named = statement.kind === "write" ? statement.tables : statement.kind === "ddl" ? statement.notices : [];
    for (const { schema, table } of named ?? []) if (table !== null) this.#namedInText.push({ schema, table });
    return !WITHIN_TRANSACTION.has(statement.kind);
  }
}

const BETWEEN_TRANSACTIONS = new Set<number>([
  EventType.GTID,
  EventType.TAGGED_GTID,
  EventType.ROTATE,
  EventType.HEARTBEAT,
]);
const isPastTransaction = ({ type }: BinlogEvent): boolean => BETWEEN_TRANSACTIONS.has(type);
