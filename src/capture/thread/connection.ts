import type { Socket } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { WriteWindow } from "../../log/write-window.ts";
import { Capture } from "../../model/capture.ts";
import type { Commit } from "../../model/gtid/commit.ts";
import { GtidSet, formatGtid } from "../../model/gtid/gtid-set.ts";
import { Halt, toHalt } from "../../model/halts.ts";
import { Interruption } from "../../model/interruption.ts";
import { Watchdog } from "../../model/timing/watchdog.ts";
import { readNamedColumns } from "../../mysql/catalogue/named-columns.ts";
import { assertNothingPurged, assertSameHistory, readHistory } from "../../mysql/history.ts";
import type { History } from "../../mysql/history.ts";
import { assertRequirements } from "../../mysql/requirements.ts";
import { readNewestFile, readServerFacts } from "../../mysql/server-facts.ts";
import { Session } from "../../mysql/session.ts";
import { SideSession } from "../../mysql/side-session.ts";
import { SAMPLE_PERIOD_MS } from "../../supervisor/liveness.ts";
import { chunksOf, startDump } from "../dump/dump.ts";
import { EventReader } from "../dump/event-reader.ts";
import { BinlogFollower, historyChanged } from "./binlog-follower.ts";
import { BlockSlots } from "./block-slots.ts";
import type { Assignment, Report } from "./protocol.ts";
import { TableGap, resumeOptions } from "./resume-options.ts";
import type { ResumeOptions } from "./resume-options.ts";
import { readSettledHistory } from "./settled-history.ts";
import { SkippedTables } from "./skipped-tables.ts";
import { startingPoint } from "./starting-point.ts";

/** However short the stream timeout, a login or a query gets this long. */
const LEAST_STEP_TIMEOUT_MS = 1000;
/** A chunk this large usually has more behind it, so what has committed waits this long to share a write with that. */
const [BUSY_CHUNK_BYTES, BUSY_FLUSH_MS] = [16 << 10, 2];

/** One connection to the source, from login to the failure that ends it. Its thread is then discarded, sockets and all. */
export class Connection {
  readonly #assignment: Assignment;
  readonly #timeoutMs: number;
  readonly #side: SideSession;
  readonly #send: (report: Report) => void;
  readonly #report: (report: Report) => void;
  #progress: { history: History; gtidSet: GtidSet; skipped: SkippedTables; follower?: BinlogFollower } | undefined;
  #ended = false;

  constructor(assignment: Assignment, report: (report: Report) => void) {
    this.#assignment = assignment;
    this.#timeoutMs = Math.max(assignment.liveness.streamTimeoutMs, LEAST_STEP_TIMEOUT_MS);
    this.#side = new SideSession(assignment.source, this.#timeoutMs);
    this.#send = report;
    this.#report = (message) => {
      if (!this.#ended) report(message);
    };
  }

  async run(): Promise<void> {
    const failure = this.#flushAfter(await this.#connect().catch((error: unknown) => error));
    // Timers and the sampler may run on while the failure is looked into, so their reports are dropped from here on.
    this.#ended = true;
    this.#send(await this.#describe(failure));
  }

  async #connect(): Promise<never> {
    const { source, serverId, liveness, position, tables, state, xaDirectory, sourceDirectory, window } =
      this.#assignment;
    const session = await Session.open(source, this.#timeoutMs);
    const facts = await readServerFacts(session);
    const { foldsNames } = facts;
    const capture = new Capture(this.#assignment.capture).on({ foldsNames });
    assertRequirements(facts, capture);

    const history = await readHistory(session.query);
    const traits = { capture, serverVersion: facts.version, foldsNames };
    const skipped = new SkippedTables(traits);
    this.#progress = { history, skipped, gtidSet: new GtidSet() };
    const { spillPath } = this.#assignment;
    const start = await startingPoint(position, { ...traits, history, source, timeoutMs: this.#timeoutMs, spillPath });
    this.#progress.gtidSet = start.gtidSet;
    await assertSameHistory(session.query, history, start.gtidSet);
    assertNothingPurged(history, start.gtidSet);

    const follower = new BinlogFollower({
      source,
      start,
      history,
      newestFile: await readNewestFile(session, facts.version),
      ...traits,
      tables,
      state,
      xaDirectory,
      sourceDirectory,
      store: this.#assignment.cascadeStore,
      side: this.#side,
      window: new WriteWindow(window),
      slots: new BlockSlots(this.#assignment.slots),
      report: (report) => this.#report(report.type === "verified" ? { ...report, foldsNames } : report),
    });
    this.#progress = { history, skipped, gtidSet: follower.writer.gtidSet, follower };
    // Each rotation needs a sample from the second connection. If that cannot be had, fail now and not at the first
    // rotation.
    if (!(await follower.sampler.sample())) throw historyChanged();
    follower.exclusions.seeSource(await readNamedColumns(source, follower.exclusions.excluded));
    const catalogued = follower.catalogue.readAll();
    // Only a log with no table records has to wait for the catalogue before it streams.
    if (tables.length === 0) await catalogued;
    await follower.tableWatch.start();
    const have = start.anchor ? start.gtidSet.minus(GtidSet.of(start.anchor.gtid)) : start.gtidSet;
    const socket = await startDump(session, serverId, liveness.heartbeatPeriodMs, have);
    return Promise.race([
      this.#stream(socket, follower, skipped),
      keepSampling(follower),
      watchTables(follower),
    ]).finally(() => session.close());
  }

  async #stream(socket: Socket, follower: BinlogFollower, skipped: SkippedTables): Promise<never> {
    const { liveness, spillPath } = this.#assignment;
    const silence = new Interruption(`MySQL sent nothing for ${liveness.streamTimeoutMs} ms.`, { stalled: true });
    const watchdog = new Watchdog(liveness.streamTimeoutMs, () => socket.destroy(silence));
    const reader = new EventReader(spillPath);
    const chunks = chunksOf(socket);
    let established = false;
    let pending: NodeJS.Timeout | undefined;
    const flushPending = (): void => {
      pending = undefined;
      try {
        follower.flush();
      } catch (error) {
        socket.destroy(error instanceof Interruption ? error : toHalt(error));
      }
    };
    try {
      for await (const chunk of chunks) {
        watchdog.feed();
        reader.push(chunk);
        for (let event = reader.next(); event !== undefined; event = reader.next()) {
          if (!established) this.#report({ type: "established" });
          established = true;
          try {
            const pause = follower.accept(event);
            skipped.see(event);
            if (pause !== undefined) await watchdog.excuse(pause);
          } catch (error) {
            if (error instanceof Halt && follower.writer.open) await skipped.readOn(event, reader, chunks);
            throw error;
          }
        }
        if (chunk.length < BUSY_CHUNK_BYTES) follower.flush();
        else pending ??= setTimeout(flushPending, BUSY_FLUSH_MS);
      }
      throw new Interruption("MySQL closed the connection.");
    } catch (error) {
      // A dump whose files were reset under it fails in ways that say nothing of the cause.
      if (error instanceof Halt && error.reason === "unrecognized_dump_error") await sampleIfPossible(follower);
      throw error;
    } finally {
      clearTimeout(pending);
      watchdog.stop();
    }
  }

  /** Flushes what committed before a failure, and says which failure counts if that fails too. */
  #flushAfter(failure: unknown): unknown {
    try {
      this.#progress?.follower?.sendCommitted();
    } catch (error) {
      if (failure instanceof Interruption) return error;
    }
    return failure;
  }

  async #describe(failure: unknown): Promise<Report> {
    if (failure instanceof Interruption) {
      const { message, stalled, deliberate, problem } = failure;
      return { type: "interrupted", message, traits: { stalled, deliberate, problem } };
    }
    const halt = toHalt(failure);
    // A halt over tables is not about the transaction that happened to be arriving.
    const open = halt instanceof TableGap ? undefined : this.#progress?.follower?.writer.open;
    return {
      type: "halted",
      reason: halt.reason,
      message: halt.message,
      details: open ? { ...halt.details, gtid: formatGtid(open.gtid) } : halt.details,
      options: await this.#resumeOptions(halt, open),
    };
  }

  async #resumeOptions(halt: Halt, open: Commit | undefined): Promise<ResumeOptions | undefined> {
    if (this.#progress === undefined) return undefined;
    const { history, skipped } = this.#progress;
    const gtidSet = this.#progress.gtidSet.clone();
    const options = resumeOptions(halt, history, gtidSet, open);
    if (options === undefined) return undefined;
    const { nearest, present } = options;
    if (nearest === undefined) {
      return resumeOptions(halt, await readSettledHistory(this.#side).catch(() => history), gtidSet, open);
    }
    if (open === undefined || nearest.loss.gtids !== formatGtid(open.gtid)) return options;
    const tables = await skipped.describe(this.#side.query);
    return { present, nearest: { ...nearest, loss: { ...nearest.loss, ...tables } } };
  }
}

/** A failed sample is no reason to end a healthy stream: the feed just stops claiming to be up to date. */
async function sampleIfPossible({ sampler }: BinlogFollower): Promise<void> {
  const unchanged = await sampler.sample().catch((error: unknown) => {
    if (error instanceof Interruption) return true;
    throw error;
  });
  if (!unchanged) throw historyChanged();
}

async function keepSampling(follower: BinlogFollower): Promise<never> {
  for (;;) {
    await sleep(SAMPLE_PERIOD_MS);
    await sampleIfPossible(follower);
    follower.flush();
  }
}

async function watchTables({ tableWatch }: BinlogFollower): Promise<never> {
  const tables = await tableWatch.findReplaced();
  throw new TableGap(
    "unlogged_change",
    "Captured tables were dropped, replaced, emptied or altered with nothing logged.",
    tables,
  );
}
