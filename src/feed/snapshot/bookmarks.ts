import { randomBytes } from "node:crypto";
import { LRUCache } from "lru-cache";
import type { ScanPlace } from "./snapshot-checkpoint.ts";

const KEPT_CHARACTERS = 8 << 20;

/**
 * A checkpoint names the last row that was sent, never one that the filter hid. So that pages still get on over a long
 * run of hidden rows, the scan's true place is kept here, under a name that tells nothing. Losing one costs only time.
 */
export class Bookmarks {
  readonly #places = new LRUCache<string, ScanPlace>({
    maxSize: KEPT_CHARACTERS,
    sizeCalculation: (place) => JSON.stringify(place).length,
  });

  add(place: ScanPlace): string {
    const name = randomBytes(12).toString("base64url");
    this.#places.set(name, place);
    return name;
  }

  find(name: string | undefined): ScanPlace | undefined {
    return name === undefined ? undefined : this.#places.get(name);
  }
}
