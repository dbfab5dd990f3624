// Calling the service again and again. Each part of the page has its own loop, so that a slow or
// forbidden route holds up no other.

import { askForKey, onNewKey } from "./key.js";

const FORBIDDEN_MS = 30_000; // a reload may give the key more rights

export class Poller {
  /** Null if the last call worked. */
  failure = null;
  lastSuccess = null;
  #refresh;
  #pauseMs;
  #onResult;
  #wake = () => {};
  #isWanted = false;

  constructor(refresh, pauseMs, onResult) {
    [this.#refresh, this.#pauseMs, this.#onResult] = [refresh, pauseMs, onResult];
    onNewKey(() => this.hurry());
  }

  hurry() {
    this.#isWanted = true;
    this.#wake();
  }

  async run() {
    for (;;) {
      this.#isWanted = false;
      try {
        await this.#refresh();
        [this.failure, this.lastSuccess] = [null, Date.now()];
      } catch (failure) {
        this.failure = failure;
        if (failure.status === undefined) reportError(failure); // a fault of the page's own
        if (failure.status === 401) askForKey();
      }
      this.#onResult(this.failure);
      if (this.#isWanted) continue;
      const isRefused = [401, 403].includes(this.failure?.status);
      await new Promise((resolve) => {
        this.#wake = resolve;
        setTimeout(resolve, isRefused ? FORBIDDEN_MS : this.#pauseMs());
      });
    }
  }
}
