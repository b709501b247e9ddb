import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { isDeepStrictEqual } from "node:util";
import type { Gateway } from "../support/gateway.ts";
import type { Random } from "../support/random.ts";
import { TRANSPORTS, subscribe } from "../support/subscriber.ts";

/** A copy of the table, made from the feed alone. A change that is lost, repeated or out of order does not fit it. */
export class Mirror {
  readonly rows = new Map();
  readonly gtids = new Set();
  checkpoint = "earliest";

  apply(message) {
    if (message.type === "error") assert.ok(message.retryable, message.message);
    this.checkpoint = message.checkpoint ?? this.checkpoint;
    if (message.type !== "transaction") return;
    assert.ok(!this.gtids.has(message.gtid), `${message.gtid} came twice`);
    if (!message.more) this.gtids.add(message.gtid);
    for (const { op, key, before, after } of message.changes) {
      assert.ok(
        isDeepStrictEqual(this.rows.get(key.id), before),
        `The ${op} of ${key.id} in ${message.gtid} does not fit`,
      );
      if (after) this.rows.set(key.id, after);
      else this.rows.delete(key.id);
    }
  }

  /** Subscribes again and again, over any transport, for as long as `goesOn` says. */
  async follow(gateway: Gateway, random: Random, goesOn: () => boolean) {
    while (goesOn()) {
      const subscriber = subscribe(random.pick(TRANSPORTS), gateway, { from: this.checkpoint });
      for (let turns = random.int(1, 100); turns > 0 && subscriber.ended === undefined; turns--) await sleep(20);
      subscriber.close();
      for (const message of subscriber.messages) this.apply(message);
    }
  }

  assertHolds(rows: any[]) {
    assert.equal(this.rows.size, rows.length, "The number of rows differs from SELECT");
    for (const row of rows)
      assert.ok(isDeepStrictEqual(this.rows.get(row.id), row), `Row ${row.id} differs from SELECT`);
  }
}
