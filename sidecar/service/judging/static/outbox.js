// Ratings on their way to the sidecar. They are sent in order, again and again until they are stored,
// and they outlast a reload. So a rater never waits, and a restart of the sidecar loses nothing.
import { pause, request } from "./api.js";

const RETRY_MS = 1000;
const REFUSALS = [400, 404];

export class Outbox {
  #waiting = JSON.parse(sessionStorage.getItem("outbox") ?? "[]");
  #sending = null;

  // The listener has `changed(count, error)`, and `refused(rating, error)` for what can never be stored.
  constructor(listener) {
    this.listener = listener;
    addEventListener("beforeunload", (event) => this.#waiting.length && event.preventDefault());
  }

  add(task, rating) {
    this.#waiting.push({ task, rating });
    this.#changed();
    this.empty();
  }

  // Resolves when nothing is left to send.
  async empty() {
    if (this.#waiting.length) await (this.#sending ??= this.#sendAll());
  }

  async #sendAll() {
    while (this.#waiting.length) {
      const [{ task, rating }] = this.#waiting;
      try {
        await request("PUT", `tasks/${task}/rating`, { body: rating });
      } catch (error) {
        if (!REFUSALS.includes(error.status)) {
          this.#changed(error);
          await pause(RETRY_MS);
          continue;
        }
        this.listener.refused(rating, error);
      }
      this.#waiting.shift();
      this.#changed();
    }
    this.#sending = null;
  }

  #changed(error) {
    sessionStorage.setItem("outbox", JSON.stringify(this.#waiting));
    this.listener.changed(this.#waiting.length, error);
  }
}
