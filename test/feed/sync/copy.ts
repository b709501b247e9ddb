import assert from "node:assert/strict";
import { hasPassed } from "../../../src/client/barrier.ts";
import { toQuery, until } from "../../support/gateway.ts";
import type { Gateway } from "../../support/gateway.ts";
import type { Mysql } from "../../support/mysql.ts";
import { selectAsWire } from "../../support/oracle.ts";
import { subscribe } from "../../support/subscriber.ts";
import type { TRANSPORTS } from "../../support/subscriber.ts";

export const WAYS = ["empties", "sweeps"] as const;

const sorted = (rows: Iterable<unknown>) => [...rows].map((row) => JSON.stringify(row)).toSorted();

/** The simplest consumer: it sets rows, deletes rows and clears tables, and knows no notice and no error. */
export class Copy {
  checkpoint: string | undefined;
  /** Such as `reload orders`: every change but those to rows. */
  events: string[] = [];
  rowsSet = 0;
  longestCheckpoint = 0;
  warnings = new Set<string>();
  readonly tables = new Map<string, { schema: string; table: string; rows: Map<string, any>; unset?: Set<string> }>();
  readonly way: (typeof WAYS)[number];
  /** The tables that a reload of every table has yet to name. A gateway that has lost its log cannot drop them by name. */
  readonly #unnamed = new Set<string>();

  constructor(way: (typeof WAYS)[number] = "sweeps") {
    this.way = way;
  }

  apply(message: any) {
    for (const change of message.changes ?? []) this.#applyChange(change);
    for (const warning of message.warnings ?? []) this.warnings.add(warning);
    this.checkpoint = message.checkpoint ?? this.checkpoint;
    this.longestCheckpoint = Math.max(this.longestCheckpoint, this.checkpoint?.length ?? 0);
  }

  applyPage(page: any) {
    for (const message of [...page.messages, page]) this.apply(message);
  }

  /** What has happened since this was last asked. */
  news() {
    return this.events.splice(0);
  }

  contents() {
    return Object.fromEntries([...this.tables.values()].map(({ table, rows }) => [table, sorted(rows.values())]));
  }

  #applyChange({ op, schema, table, key, after }: any) {
    const name = JSON.stringify([schema, table]);
    if (op !== "delete" && op !== "drop" && op !== "reloaded" && table !== null && !this.tables.has(name)) {
      this.tables.set(name, { schema, table, rows: new Map() });
    }
    if (["insert", "update", "delete"].includes(op)) {
      assert.ok(key, "a row has a key");
      const [held, id] = [this.tables.get(name), JSON.stringify(key)];
      if (after) held!.rows.set(id, after);
      else held?.rows.delete(id);
      held?.unset?.delete(id);
      this.rowsSet += Number(!!after);
      return;
    }
    assert.ok(["reload", "reloaded", "drop"].includes(op), `${op} is not a change of sync`);
    this.events.push(`${op} ${table ?? (schema ? `${schema}.*` : "*")}`);
    for (const [id, held] of table === null ? this.tables : [[name, this.tables.get(name)] as const]) {
      if (!held || (schema ?? held.schema) !== held.schema) continue;
      const isGone = op === "reloaded" && table === null && this.#unnamed.has(id);
      if (op === "reload" && table === null) this.#unnamed.add(id);
      else this.#unnamed.delete(id);
      if (op === "drop" || isGone) this.tables.delete(id);
      else if (op === "reloaded") for (const unset of held.unset ?? []) held.rows.delete(unset);
      else if (this.way === "empties") held.rows.clear();
      held.unset = op === "reload" && this.way === "sweeps" ? new Set(held.rows.keys()) : undefined;
    }
  }
}

export const reloadOf = (...tables: string[]) => tables.flatMap((table) => [`reload ${table}`, `reloaded ${table}`]);

export async function barrier(gateway: Gateway): Promise<string> {
  return until(async () => (await gateway.request("POST", "/v1/barrier")).body.checkpoint, "a barrier");
}

/** Pages until the copy is up to date with all that has been written. */
export async function pageInto(copy: Copy, gateway: Gateway, parameters: object) {
  await barrier(gateway);
  await until(async () => {
    const { status, body } = await pageFor(copy, gateway, parameters);
    assert.equal(status, 200, JSON.stringify(body));
    copy.applyPage(body);
    return body.upToDate;
  }, "the copy to be up to date");
  return copy;
}

export const pageFor = (copy: Copy, gateway: Gateway, { token, ...parameters }: any) =>
  gateway.request("GET", `/v1/changes?${toQuery({ sync: true, from: copy.checkpoint, ...parameters })}`, { token });

/** Keeps a copy over one transport, and resumes whenever that ends. */
export function keep(copy: Copy, transport: (typeof TRANSPORTS)[number], gateway: Gateway, parameters: object) {
  const open = () => subscribe(transport, gateway, { sync: true, ...parameters, from: copy.checkpoint });
  let subscriber = open();
  const keeper = {
    copy,
    /** Applies what has arrived. */
    take(most = Infinity) {
      for (const message of subscriber.messages.splice(0, most)) {
        assert.ok(message.type !== "error" || message.retryable, JSON.stringify(message));
        copy.apply(message);
      }
      if (subscriber.ended !== undefined) keeper.reconnect();
    },
    /** Whatever has yet to be applied is lost, as in a crash. */
    reconnect(changed = parameters) {
      subscriber.close();
      parameters = changed;
      subscriber = open();
    },
    /** Waits, as the manual says, until the copy has all that has been written. */
    async pass() {
      const written = await barrier(gateway);
      await until(async () => {
        keeper.take();
        if (!copy.checkpoint || !hasPassed(copy.checkpoint, copy.checkpoint)) return false;
        const { body } = await pageFor(copy, gateway, { ...parameters, until: written, limit: 1, waitMs: 5000 });
        return body.messages?.length === 0 && hasPassed(body.checkpoint, written);
      }, `a copy over ${transport} to pass a barrier`);
      return copy;
    },
    close: () => subscriber.close(),
  };
  return keeper;
}

interface Selection {
  tables?: (table: string) => boolean;
  rows?: (row: any) => boolean;
  columns?: string[];
}

/** The copy has exactly the schema's tables that have a key, and in each what SELECT gives. */
export async function assertEqualsSelect(copy: Copy, mysql: Mysql, schema: string, selection: Selection = {}) {
  const { tables = () => true, rows = () => true, columns } = selection;
  const keyed = await mysql.sql(
    "SELECT DISTINCT TABLE_NAME AS name FROM information_schema.COLUMNS WHERE TABLE_SCHEMA = ? AND COLUMN_KEY = 'PRI'",
    [schema],
  );
  const narrow = (row) => Object.fromEntries(Object.entries(row).filter(([name]) => columns?.includes(name) ?? true));
  const expected = {};
  for (const { name } of keyed) {
    if (tables(name)) expected[name] = sorted((await selectAsWire(mysql, schema, name)).filter(rows).map(narrow));
  }
  assert.deepEqual(copy.contents(), expected);
}
