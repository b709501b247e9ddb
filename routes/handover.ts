import type { IncomingMessage } from "node:http";

/** What the app that a gateway is mounted in has made of a request, before it hands the request over. */
export interface Handover {
  /** The part of the path that leads to the gateway. */
  readonly prefix: string;
  /** The app has read it already. */
  readonly body: Buffer | undefined;
  /** Whether the app's own CORS policy lets the calling page read the answer. */
  readonly allowsOrigin: boolean;
  /** Asks the app what this subscriber may see. */
  readonly scope: (() => unknown) | undefined;
}

/** Has no entry for a request that came to the gateway's own server. */
export const handovers = new WeakMap<IncomingMessage, Handover>();
