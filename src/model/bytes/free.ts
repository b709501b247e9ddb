import { MessageChannel } from "node:worker_threads";

/** What is handed to a closed port is dropped there and then. */
const { port1: nowhere } = new MessageChannel();
nowhere.close();

/**
 * Gives a large buffer's memory back now, and leaves every view of it empty. The garbage collector would let several
 * copies of a large row pile up first, and does not come at all to a thread that has gone idle.
 */
export const free = (buffer: ArrayBuffer): void => nowhere.postMessage(undefined, [buffer]);
