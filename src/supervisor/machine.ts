import { Halt } from "../model/halts.ts";
import { PostponedHalt } from "../model/interruption.ts";
import type { Interruption } from "../model/interruption.ts";
import type { State } from "../model/messages.ts";
import { reconnectDelayMs } from "./liveness.ts";
import type { Liveness } from "./liveness.ts";

/** Reconnects of our own choosing are free, until so many in a row have led nowhere. */
const FREE_RECONNECTS = 20;

type Phase =
  /** Set at the start, by a due retry and by the operator's resume. */
  | { readonly name: "connecting" }
  /** Set by the first frame. From here on a failure is a cycle. */
  | { readonly name: "established" }
  /** Set once the source has proved to be the right one. */
  | { readonly name: "streaming" }
  /** Set by an interruption that the budgets allow. */
  | { readonly name: "waiting"; readonly delayMs: number }
  /** Set by a halt or a spent budget. Only the operator's resume leaves it. */
  | { readonly name: "halted"; readonly halt: Halt };

interface Cycle {
  readonly at: number;
  readonly stalled: boolean;
}

export interface Machine {
  readonly phase: Phase;
  /** Numbers the connections. An event from any but the present one does nothing. */
  readonly epoch: number;
  /** The command budget: failures since the last frame. */
  readonly failures: number;
  /** The cycle budget: established streams that were lost. Only the window ages them. */
  readonly cycles: readonly Cycle[];
  /** Whether the last stream was lost to a stall. */
  readonly afterStall: boolean;
  /** Reconnects of our own choosing since the feed last got anywhere. */
  readonly ownReconnects: number;
}

export type MachineEvent =
  | { readonly type: "established" | "verified" | "retryDue"; readonly epoch: number }
  /** The log has grown, or has caught up with the source. */
  | { readonly type: "progressed"; readonly epoch: number }
  /** `jitter` is a random number from 0 to 1. */
  | {
      readonly type: "interrupted";
      readonly epoch: number;
      readonly cause: Interruption;
      readonly at: number;
      readonly jitter: number;
    }
  | { readonly type: "halt"; readonly halt: Halt }
  | { readonly type: "resume" };

export const INITIAL: Machine = {
  phase: { name: "connecting" },
  epoch: 0,
  failures: 0,
  cycles: [],
  afterStall: false,
  ownReconnects: 0,
};

/** The whole policy of supervision. It is pure: time and chance come in with the event. */
export function step(machine: Machine, event: MachineEvent, liveness: Liveness): Machine {
  const { name } = machine.phase;
  if (name === "halted") return event.type === "resume" ? { ...INITIAL, epoch: machine.epoch + 1 } : machine;
  if ("epoch" in event && event.epoch !== machine.epoch) return machine;
  switch (event.type) {
    case "established":
      return name === "connecting"
        ? { ...machine, phase: { name: "established" }, failures: 0, afterStall: false }
        : machine;
    case "verified":
      return name === "established" ? { ...machine, phase: { name: "streaming" } } : machine;
    case "progressed":
      return machine.ownReconnects > 0 ? { ...machine, ownReconnects: 0 } : machine;
    case "retryDue":
      return name === "waiting" ? { ...machine, phase: { name: "connecting" }, epoch: machine.epoch + 1 } : machine;
    case "interrupted":
      return name === "waiting" ? machine : interrupted(machine, event, liveness);
    case "halt":
      return halted(machine, event.halt);
    case "resume":
      return machine;
  }
}

type Interrupted = Extract<MachineEvent, { type: "interrupted" }>;

const halted = (machine: Machine, halt: Halt): Machine => ({ ...machine, phase: { name: "halted", halt } });

function waiting(machine: Machine, jitter: number, { reconnectBackoffMs }: Liveness): Machine {
  const doublings = Math.max(machine.failures - 1, machine.ownReconnects - 1, 0);
  return { ...machine, phase: { name: "waiting", delayMs: reconnectDelayMs(reconnectBackoffMs, doublings, jitter) } };
}

function interrupted(machine: Machine, event: Interrupted, liveness: Liveness): Machine {
  const { cause, jitter } = event;
  const isPostponed = cause instanceof PostponedHalt;
  if (cause.deliberate && machine.ownReconnects < (isPostponed ? cause.retries : FREE_RECONNECTS)) {
    return waiting({ ...machine, ownReconnects: machine.ownReconnects + 1 }, jitter, liveness);
  }
  if (isPostponed) return halted(machine, cause.halt);
  return (machine.phase.name === "connecting" ? spendCommand : spendCycle)(machine, event, liveness);
}

function spendCommand(before: Machine, { cause, jitter }: Interrupted, liveness: Liveness): Machine {
  const machine = { ...before, failures: before.failures + 1 };
  const { failures, afterStall } = machine;
  if (failures <= liveness.maxCommandRetries) return waiting(machine, jitter, liveness);
  const message = `${failures} tries in a row failed${afterStall ? " after a stall" : ""}. ${cause.message}`;
  return halted(machine, new Halt(afterStall ? "stream_stalled" : "command_retries_exhausted", message, { failures }));
}

function spendCycle(before: Machine, { cause, at, jitter }: Interrupted, liveness: Liveness): Machine {
  const cycles = [...cyclesInWindow(before, at, liveness), { at, stalled: cause.stalled }];
  const machine = { ...before, cycles, afterStall: cause.stalled };
  if (cycles.length <= liveness.maxReconnectCycles) return waiting(machine, jitter, liveness);
  const stalls = cycles.filter(({ stalled }) => stalled).length;
  const message = `The stream was lost ${cycles.length} times within ${liveness.cycleWindowMs} ms. ${cause.message}`;
  const reason = stalls * 2 >= cycles.length ? "stream_stalled" : "server_id_conflict";
  return halted(machine, new Halt(reason, message, { cycles: cycles.length, stalls }));
}

export const cyclesInWindow = ({ cycles }: Machine, now: number, { cycleWindowMs }: Liveness): Cycle[] =>
  cycles.filter(({ at }) => now - at < cycleWindowMs);

/** The state that users see. */
export function stateOf({ phase, cycles, ownReconnects }: Machine): State {
  if (phase.name === "streaming" || phase.name === "halted") return phase.name;
  return cycles.length + ownReconnects > 0 ? "reconnecting" : "starting";
}
