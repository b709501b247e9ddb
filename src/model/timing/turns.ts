const ignore = (): void => {};

/** Runs steps one after another, in the order in which they were asked for. */
export class Turns {
  #last = Promise.resolve();

  take<T>(step: () => T | Promise<T>): Promise<T> {
    const result = this.#last.then(step);
    this.#last = result.then(ignore, ignore);
    return result;
  }
}
