import { onAbort } from "./abort.js";

/** A sender may hold this many places for each that it leaves to the others. */
const HELD_PER_FREE = 4;

/**
 * Whether a sender that holds some places may take one more. Alone it gets four fifths of them, and the next sender
 * four fifths of the rest. The last free place is only for someone who holds none.
 */
export function isWithinShare(held: number, free: number): boolean {
  return free > 0 && (held === 0 || held < HELD_PER_FREE * (free - 1));
}

/** The most places that a sender gets when it is alone. */
export function largestShare(places: number): number {
  return Math.max(1, Math.ceil((HELD_PER_FREE * (places - 1)) / (HELD_PER_FREE + 1)));
}

export interface Applicant {
  /** Empty for the host's own work, which is held to no share. */
  sender: string;
  isUrgent?: boolean;
}

type Lines = Map<string, Set<() => void>>;

/** Hands out `width` places. Urgent applicants go first, senders take turns, and each sender's own go in order. */
export class FairLane {
  #free: number;
  readonly #hasShares: boolean;
  readonly #held = new Map<string, number>();
  /** By sender, in the order of their turns. */
  readonly #urgent: Lines = new Map();
  readonly #others: Lines = new Map();

  /** With `hasShares`, no sender can hold every place. */
  constructor(width: number, { hasShares }: { hasShares: boolean }) {
    this.#free = width;
    this.#hasShares = hasShares;
  }

  get isAnyoneWaiting(): boolean {
    return this.#urgent.size + this.#others.size > 0;
  }

  hasPlaceFor(sender: string): boolean {
    return isWithinShare(this.#hasShares && sender !== "" ? (this.#held.get(sender) ?? 0) : 0, this.#free);
  }

  /** Gives the function that frees the place, which does nothing the second time. Rejects with the signal's reason. */
  take({ sender, isUrgent }: Applicant, signal?: AbortSignal): Promise<() => void> {
    return new Promise((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.hasPlaceFor(sender)) return resolve(this.#hold(sender));
      const lines = isUrgent ? this.#urgent : this.#others;
      const line = lines.get(sender) ?? new Set();
      const admit = (): void => {
        unlisten();
        resolve(this.#hold(sender));
      };
      lines.set(sender, line.add(admit));
      const unlisten = onAbort(signal, (reason) => {
        line.delete(admit);
        if (line.size === 0) lines.delete(sender);
        reject(reason);
      });
    });
  }

  #hold(sender: string): () => void {
    this.#free--;
    addTo(this.#held, sender, 1);
    let isHeld = true;
    return () => {
      if (!isHeld) return;
      isHeld = false;
      this.#free++;
      addTo(this.#held, sender, -1);
      this.#admitFrom(this.#urgent);
      this.#admitFrom(this.#others);
    };
  }

  #admitFrom(lines: Lines): void {
    // A sender that is served goes to the back, where this loop meets it again.
    for (const [sender, line] of lines) {
      if (this.#free === 0) return;
      const [admit] = line;
      if (!admit || !this.hasPlaceFor(sender)) continue;
      line.delete(admit);
      lines.delete(sender);
      if (line.size > 0) lines.set(sender, line);
      admit();
    }
  }
}

/** Keeps no entry at zero, so that the map is only as large as the number of keys in use. */
export function addTo(counts: Map<string, number>, key: string, amount: number): void {
  const count = (counts.get(key) ?? 0) + amount;
  if (count === 0) counts.delete(key);
  else counts.set(key, count);
}
