import type { Visit } from "../model/console-lines.ts";
import { formatDuration } from "../model/quantities.ts";
import type { Status } from "../model/status.ts";
import { fill, part } from "./dom.ts";
import { clockTime } from "./wording.ts";

/** A feed that is behind and has not moved for this long is not catching up. */
const STILL_MS = 3000;
/** A healthy feed has no lag, but counts as up to date for some seconds after its source has hung. */
const DELAYED_MS = 1000;

const SOURCE_WORDS = {
  mysql: {
    silent: "MySQL not answering",
    waiting: "Waiting for MySQL",
    whyWaiting: "MySQL is not answering, or is still sending one large transaction.",
  },
  // An edge cannot tell which link of the chain has failed.
  publisher: {
    silent: "Publisher not answering",
    waiting: "Waiting for the publisher",
    whyWaiting: "Nothing comes from the publisher. It or NATS may be down, or it may be waiting for MySQL.",
  },
};

function showState(state: string, label: string, ...trouble: string[]): void {
  document.body.dataset.state = state;
  document.title = `${label} · Tailrace`;
  fill("state", label);
  part("trouble").hidden = trouble.length === 0;
  fill("trouble-cause", trouble[0] ?? "");
  fill("trouble-outlook", trouble[1] ?? "");
}

export const showLocked = (): void => showState("locked", "Locked");

/** The state in a word, and what is wrong in a sentence. */
export class StateView {
  source: Visit["source"] = "mysql";
  #answeredAt: number | undefined;
  #moved = { at: Date.now(), to: "" };

  showUnreachable(): void {
    const stale = this.#answeredAt ? `What is shown here is from ${clockTime(this.#answeredAt)}. ` : "";
    showState("unreachable", "Gateway unreachable", "The gateway does not answer.", `${stale}This page keeps trying.`);
  }

  show({ state, problem = "", upToDate, gtidSet, totals, lagMs, budgets }: Status): void {
    const now = (this.#answeredAt = Date.now());
    const position = `${state} ${totals.bytes} ${gtidSet}`;
    if (position !== this.#moved.to) this.#moved = { at: now, to: position };
    const { used, max } = budgets.commandRetries;
    const retrying = `Nothing is lost while the source keeps its log. The gateway keeps trying, and halts after ${max} failures in a row (${used} so far).`;
    const { silent, waiting, whyWaiting } = SOURCE_WORDS[this.source];

    switch (state) {
      case "halted":
        return showState(state, "Halted");
      case "stalled":
        return showState(
          state,
          "Stalled",
          problem,
          "The feed goes on by itself if that passes, and halts if it lasts.",
        );
      case "starting":
        return used === 0 ? showState(state, "Starting") : showState("silent", silent, problem, retrying);
      case "reconnecting":
        return showState(used === 0 ? state : "silent", used === 0 ? "Reconnecting" : silent, problem, retrying);
      case "streaming":
        if (upToDate && (lagMs ?? 0) < DELAYED_MS) return showState(state, "Streaming");
        if (upToDate) return showState("behind", "Delayed");
        if (now - this.#moved.at < STILL_MS) return showState("behind", "Catching up");
        return showState(
          "waiting",
          waiting,
          whyWaiting,
          lagMs === null ? "" : `The feed was last known to be complete ${formatDuration(lagMs)} ago.`,
        );
    }
  }
}
