import type { Capture } from "../../model/capture.ts";
import type { Loss } from "../../model/gap.ts";
import { formatGtid } from "../../model/gtid/gtid-set.ts";
import type { Gtid, GtidSet } from "../../model/gtid/gtid-set.ts";
import { tableKey } from "../../model/table-name.ts";
import type { TableName } from "../../model/table-name.ts";
import { Catalogue } from "../../mysql/catalogue/catalogue.ts";
import { Session } from "../../mysql/session.ts";
import type { SideSession } from "../../mysql/side-session.ts";
import { parseStatement } from "../../mysql/sql/statement.ts";
import { startDump } from "../dump/dump.ts";
import { EventReader } from "../dump/event-reader.ts";
import { EventType } from "../events/event.ts";
import type { BinlogEvent } from "../events/event.ts";
import { readGtidEvent } from "../events/gtid-event.ts";
import { payloadEvents } from "../events/payload.ts";
import { readQuery } from "../events/query-event.ts";
import { statementText } from "../events/statement-text.ts";
import { TableMaps } from "../events/table-map.ts";
import type { AssemblerOptions } from "../transactions/assembler.ts";
import type { Assignment } from "./protocol.ts";

/** A halt is not kept waiting longer than this for the names. */
const PATIENCE_MS = 5000;
/** A dump under this server id evicts nobody, and ends where the binary log does. */
const NO_SERVER_ID = 0;

export type SourceTraits = Pick<AssemblerOptions, "capture" | "serverVersion" | "lowerCaseTableNames">;

/**
 * Names the captured tables that the first transaction after `ours` wrote. The stream stopped somewhere within it, and
 * it may be purged before anyone accepts the gap, so it is read once more at the halt, for nothing but names.
 */
export async function readSkippedTables(
  { source, spillPath, liveness }: Assignment,
  side: SideSession,
  traits: SourceTraits,
  ours: GtidSet,
  gtid: Gtid,
): Promise<Pick<Loss, "tables" | "tablesComplete">> {
  const census = new Census(traits, gtid);
  let session: Session | undefined;
  try {
    session = await Session.open(source, PATIENCE_MS);
    const socket = await startDump(session, NO_SERVER_ID, liveness.heartbeatPeriodMs, ours);
    setTimeout(() => socket.destroy(), PATIENCE_MS);
    await census.take(socket, new EventReader(spillPath));
    return { tables: census.captured(traits.capture), tablesComplete: await census.isComplete(side) };
  } catch {
    return { tables: census.captured(traits.capture), tablesComplete: false };
  } finally {
    session?.close();
  }
}

/** Collects the tables of one transaction, and judges nothing else in it. */
class Census {
  readonly #traits: SourceTraits;
  readonly #gtid: string;
  readonly #maps = new TableMaps();
  readonly #tables = new Map<string, TableName>();
  #phase: "before" | "opened" | "grouped" | "ended" = "before";
  /** It did something whose reach the events do not show. */
  #isInDoubt = false;
  #changesOldRows = false;

  constructor(traits: SourceTraits, gtid: Gtid) {
    this.#traits = traits;
    this.#gtid = formatGtid(gtid);
  }

  async take(socket: AsyncIterable<Buffer>, reader: EventReader): Promise<void> {
    for await (const chunk of socket) {
      reader.push(chunk);
      for (let event = reader.next(); event !== undefined; event = reader.next()) {
        this.#note(event);
        if (this.#phase === "ended") return;
      }
    }
    this.#isInDoubt = true;
  }

  /** Null if none is known. */
  captured(capture: Capture): TableName[] | null {
    const tables = [...this.#tables.values()].filter(({ schema, table }) => capture.has(schema, table));
    return tables.length > 0 ? tables : null;
  }

  /** A foreign key's rule changes rows that no event shows. */
  async isComplete(side: SideSession): Promise<boolean> {
    const { capture } = this.#traits;
    if (this.#isInDoubt || this.captured(capture) === null) return false;
    if (!this.#changesOldRows) return true;
    const catalogue = new Catalogue((sql) => side.query(sql), capture);
    await catalogue.refresh(undefined);
    return (
      !catalogue.hidesKeys && [...this.#tables.values()].every((table) => catalogue.referringTo(table).length === 0)
    );
  }

  #note(event: BinlogEvent): void {
    if (event.type === EventType.GTID || event.type === EventType.TAGGED_GTID) {
      const isWanted = this.#phase === "before" && formatGtid(readGtidEvent(event).gtid) === this.#gtid;
      this.#phase = isWanted ? "opened" : "ended";
      this.#isInDoubt ||= !isWanted;
    } else if (this.#phase !== "before") {
      this.#noteContent(event);
    }
  }

  #noteContent(event: BinlogEvent): void {
    switch (event.type) {
      case EventType.TRANSACTION_PAYLOAD:
        for (const inner of payloadEvents(event)) this.#noteContent(inner);
        return;
      case EventType.TABLE_MAP:
        return this.#add([this.#maps.read(event)]);
      case EventType.QUERY:
      case EventType.EXECUTE_LOAD_QUERY:
        return this.#noteStatement(event);
      case EventType.XID:
        this.#phase = "ended";
        return;
      case EventType.UPDATE_ROWS:
      case EventType.PARTIAL_UPDATE_ROWS:
      case EventType.DELETE_ROWS:
        this.#changesOldRows = true;
        return;
      case EventType.WRITE_ROWS:
      case EventType.ROWS_QUERY:
        return;
      default:
        this.#isInDoubt = true;
    }
  }

  #noteStatement(event: BinlogEvent): void {
    const query = readQuery(event);
    const statement = parseStatement(statementText(query), { ...query, ...this.#traits });
    const { kind } = statement;
    if (kind === "begin" || kind === "xa_start") this.#phase = "grouped";
    else if (kind === "commit" || kind === "rollback" || kind === "xa_end" || this.#phase === "opened")
      this.#phase = "ended";
    // Text may reach other tables through views, triggers and functions.
    this.#isInDoubt ||= !["begin", "commit", "savepoint", "rollback_to"].includes(kind);
    if (kind === "write") this.#add(statement.tables ?? []);
    if (kind === "definition") this.#add(statement.notices);
  }

  #add(names: readonly { schema: string; table: string | null }[]): void {
    for (const { schema, table } of names)
      if (table !== null) this.#tables.set(tableKey({ schema, table }), { schema, table });
  }
}
