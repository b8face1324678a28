/** Calls a listener whose failure is no concern of the store, or of the other listeners. */
export function notify(listener: () => void): void {
  try {
    listener();
  } catch {
    // There is no caller to tell.
  }
}

export type Cause = "cancel" | "lost";

/** Whether a claim still stands, and the one listener that hears when it is cancelled or lost. */
export class Interrupts {
  #listener: ((cause: Cause) => void) | undefined;
  #cause: Cause | undefined;
  #cancels = 0;
  /** Set once the claim has been released or lost. Nothing is announced after that. */
  ended = false;

  listen(listener: (cause: Cause) => void): void {
    this.#listener = listener;
    if (this.#cause) listener(this.#cause);
  }

  /** Takes note of the count of cancel requests on the claim's ticket. */
  sawCancels(cancels: number): void {
    if (this.ended || cancels <= this.#cancels) return;
    this.#cancels = cancels;
    this.#announce("cancel");
  }

  lose(): void {
    if (this.ended) return;
    this.ended = true;
    this.#announce("lost");
  }

  #announce(cause: Cause): void {
    this.#cause = cause;
    notify(() => this.#listener?.(cause));
  }
}
