import { describe, expect, test } from "vitest";
import { Halt } from "../../src/model/halts.ts";
import { Interruption, PostponedHalt } from "../../src/model/interruption.ts";
import { resolveLiveness } from "../../src/supervisor/liveness.ts";
import { INITIAL, cyclesInWindow, stateOf, step } from "../../src/supervisor/machine.ts";
import { Random } from "../support/random.ts";

/** The rules as the manual states them. It keeps a diary of what counted, and reads everything off that. */
class Model {
  epoch = 0;
  diary = [];
  liveness;

  constructor(liveness) {
    this.liveness = liveness;
  }

  get last() {
    return this.diary.at(-1)?.entry ?? "dialled";
  }
  get failures() {
    return this.diary
      .slice(this.diary.findLastIndex(({ entry }) => entry === "frame") + 1)
      .filter(({ entry }) => entry === "failed").length;
  }
  cycles(now) {
    return this.diary.filter(({ entry, at }) => entry === "dropped" && at > now - this.liveness.cycleWindowMs);
  }

  get reason() {
    const { entry, at, reason } = this.diary.at(-1) ?? {};
    if (entry === "failed" && this.failures > this.liveness.maxCommandRetries) {
      return this.diary.findLast((line) => line.entry === "dropped")?.stalled
        ? "stream_stalled"
        : "command_retries_exhausted";
    }
    if (entry === "dropped" && this.cycles(at).length > this.liveness.maxReconnectCycles) {
      const stalls = this.cycles(at).filter(({ stalled }) => stalled).length;
      return stalls < this.cycles(at).length - stalls ? "server_id_conflict" : "stream_stalled";
    }
    return reason;
  }

  get state() {
    if (this.reason) return "halted";
    if (this.last === "verified") return "streaming";
    return this.diary.some(({ entry }) => entry === "dropped") ? "reconnecting" : "starting";
  }

  apply({ type, epoch, at, cause, halt }: any) {
    if (this.reason) {
      if (type === "resume") [this.diary, this.epoch] = [[], this.epoch + 1];
      return;
    }
    if (type === "halt") this.diary.push({ entry: "halt", reason: halt.reason });
    const entry = {
      dialled: { established: "frame", interrupted: "failed" },
      frame: { verified: "verified", interrupted: "dropped" },
      verified: { interrupted: "dropped" },
      failed: { retryDue: "dialled" },
      dropped: { retryDue: "dialled" },
    }[this.last]?.[type];
    if (entry === undefined || epoch !== this.epoch) return;
    this.diary.push({ entry, at, stalled: cause?.stalled });
    if (entry === "dialled") this.epoch++;
  }
}

function randomEvent(random, present, at): any {
  if (random.oneIn(60)) return { type: "halt", halt: new Halt(random.pick(["data_gap", "storage_failed"]), "") };
  return {
    type: random.pick(["established", "verified", "retryDue", "retryDue", "interrupted", "interrupted", "resume"]),
    epoch: random.oneIn(5) ? present - random.int(1, 2) : present,
    cause: new Interruption("", { stalled: random.oneIn(2) }),
    jitter: random.edgy(0, 100) / 100,
    at,
  };
}

test("the machine agrees with a model of the rules, whatever comes in whatever order", () => {
  const reasons = new Set();
  for (let seed = 1; seed <= 300; seed++) {
    const random = new Random(seed);
    const budgets = {
      maxCommandRetries: random.int(0, 8),
      maxReconnectCycles: random.int(0, 4),
      cycleWindowMs: random.int(40, 200),
    };
    const liveness = resolveLiveness({ heartbeatPeriodMs: 1, reconnectBackoffMs: 2, ...budgets });
    const model = new Model(liveness);
    let [machine, now] = [INITIAL, 0];
    for (let turn = 0; turn < 200; turn++) {
      const event = randomEvent(random, machine.epoch, (now += random.int(0, 5)));
      machine = step(machine, event, liveness);
      model.apply(event);
      const { phase, epoch, failures }: any = machine;
      const longest = Math.min(2 ** Math.max(model.failures, 1), 80);
      const delayIsRight = phase.name !== "waiting" || (phase.delayMs >= longest / 2 && phase.delayMs <= longest);
      expect(
        [
          stateOf(machine),
          phase.halt?.reason,
          epoch,
          failures,
          cyclesInWindow(machine, now, liveness).length,
          delayIsRight,
        ].join(),
        `seed ${seed}, turn ${turn}`,
      ).toBe([model.state, model.reason, model.epoch, model.failures, model.cycles(now).length, true].join());
      reasons.add(model.reason);
    }
  }
  expect([...reasons]).toEqual(
    expect.arrayContaining(["command_retries_exhausted", "server_id_conflict", "stream_stalled"]),
  );
});

describe("a reconnect of our own choosing", () => {
  const liveness = resolveLiveness({});
  const reconnect = (machine, cause, events = []) =>
    ["established", ...events, "interrupted", "retryDue"].reduce(
      (before, type) => step(before, { type, epoch: machine.epoch, cause, at: 0, jitter: 0 } as any, liveness),
      machine,
    );
  const repeat = (times, cause, events = []) =>
    Array.from({ length: times }).reduce<any>((machine) => reconnect(machine, cause, events), INITIAL);
  const deliberate = new Interruption("", { deliberate: true });

  test("spends no budget while the feed gets on", () => {
    const machine = repeat(200, deliberate, ["progressed"]);
    expect([stateOf(machine), machine.failures, machine.cycles]).toEqual(["reconnecting", 0, []]);
  });

  test("cannot go on for ever if it leads nowhere", () => {
    expect(repeat(20, deliberate).cycles).toEqual([]);
    expect(stateOf(repeat(51, deliberate))).toBe("halted");
  });

  test("puts a halt off for just so many tries", () => {
    const postponed = new PostponedHalt(new Halt("auth_failed", ""), 3, "");
    expect(stateOf(repeat(3, postponed))).toBe("reconnecting");
    expect(repeat(4, postponed).phase.halt).toBe(postponed.halt);
  });
});

describe("liveness settings are compared after the defaults are applied", () => {
  test("the timeout follows the period", () => {
    expect(resolveLiveness({}).streamTimeoutMs).toBe(20_000);
    expect(resolveLiveness({ heartbeatPeriodMs: 30_000 }).streamTimeoutMs).toBe(120_000);
    expect(resolveLiveness({ streamTimeoutMs: 5001 }).heartbeatPeriodMs).toBe(5000);
  });

  test("the default cycle budget shrinks to fit the window", () => {
    expect(resolveLiveness({})).toMatchObject({ maxCommandRetries: 1000, maxReconnectCycles: 30 });
    expect(resolveLiveness({ cycleWindowMs: 60_000 }).maxReconnectCycles).toBe(2);
    expect(resolveLiveness({ heartbeatPeriodMs: 60_000 }).maxReconnectCycles).toBe(14);
  });

  test.each([
    { streamTimeoutMs: 5000 },
    { heartbeatPeriodMs: 200, streamTimeoutMs: 100 },
    { heartbeatPeriodMs: 0 },
    { streamTimeoutMs: Number.NaN },
    { cycleWindowMs: 60_000, maxReconnectCycles: 5 },
    { cycleWindowMs: 10_000 },
  ])("%o is refused", (given) => {
    expect(() => resolveLiveness(given)).toThrow(expect.objectContaining({ code: "invalid_liveness_config" }));
  });
});
