import { decode } from "./encoding.js";
import type { Claim } from "./port.js";

/** Calls a listener whose failure is no concern of the store, or of the other listeners. */
export function notify(listener: () => void): void {
  try {
    listener();
  } catch {
    // There is no caller to tell.
  }
}

export type InterruptListener = Parameters<Claim["onInterrupt"]>[0];

/** The requests to stop on a ticket, as they are stored. */
export interface Cancels {
  cancels: number;
  canceller?: string | null;
}

/** Whether a claim still stands, and the one listener that hears when it is cancelled or lost. */
export class Interrupts {
  #listener: InterruptListener | undefined;
  #latest: Parameters<InterruptListener> | undefined;
  #cancels = 0;
  /** Set once the claim has been released or lost. Nothing is announced after that. */
  ended = false;

  listen(listener: InterruptListener): void {
    this.#listener = listener;
    if (this.#latest) listener(...this.#latest);
  }

  sawCancels({ cancels, canceller }: Cancels): void {
    if (this.ended || cancels <= this.#cancels) return;
    this.#cancels = cancels;
    if (canceller) this.#announce("cancel", decode(canceller));
    else this.#announce("cancel");
  }

  lose(): void {
    if (this.ended) return;
    this.ended = true;
    this.#announce("lost");
  }

  #announce(...interrupt: Parameters<InterruptListener>): void {
    this.#latest = interrupt;
    notify(() => this.#listener?.(...interrupt));
  }
}
