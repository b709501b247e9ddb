import { setMaxListeners } from "node:events";
import { crc32 } from "node:zlib";
import type { ConsumerRecord } from "./record.ts";

/** A stretch of time in which a gateway is known to the others to be alive, so that none takes over what it is sending. */
export interface Term {
  /** A gateway that shares its consumers with no other needs none. */
  readonly id: string | undefined;
  readonly ended: AbortSignal;
  /** Reads the clock, since a process that was paused has yet to run the timer that ends the term. */
  isRunning(): boolean;
}

/** The other gateways that serve the same consumers. */
export interface Peers {
  /** This gateway's own. It has none while it cannot show the others that it is alive. */
  readonly term: Term | undefined;
  /** False only once that term has ended for good. */
  isRunning(termId: string): Promise<boolean>;
  /** Whether some other gateway has yet to say that it, too, is stuck at this place. */
  mayPass(place: number): Promise<boolean>;
}

const NEVER = new AbortController().signal;
setMaxListeners(0, NEVER);

export const NO_PEERS: Peers = {
  term: { id: undefined, ended: NEVER, isRunning: () => true },
  isRunning: () => Promise.resolve(false),
  mayPass: () => Promise.resolve(false),
};

/** A short name for a consumer at its position, by which gateways tell each other where they are stuck. */
export const placeOf = (name: string, { edition = "", checkpoint }: ConsumerRecord): number =>
  crc32(`${name} ${edition} ${checkpoint}`);
