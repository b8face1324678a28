// How often each sender may ask, as this process counts it.
import { BoundedCache } from "../base/bounded-cache.js";
import { uptimeMs } from "../base/uptime.js";
import { PublicError } from "./http-error.js";

const MINUTE_MS = 60_000;
const REMEMBERED_SENDERS = 100_000;

/** A sender may use a whole minute's requests at once, and gets them back at an even pace. A refused one is not counted. */
export class Rate {
  readonly #perMinute: number;
  /** By sender: the time at which all that they have used will have been given back. */
  readonly #refilledAt = new BoundedCache<number>({ entries: REMEMBERED_SENDERS, size: Number.POSITIVE_INFINITY });

  constructor(perMinute: number) {
    this.#perMinute = perMinute;
  }

  count(sender: string): void {
    const now = uptimeMs();
    const refilledAt = Math.max(now, this.#refilledAt.get(sender) ?? 0) + MINUTE_MS / this.#perMinute;
    const waitMs = Math.round(refilledAt - now - MINUTE_MS);
    if (waitMs > 0) throw tooMany(`You may send ${this.#perMinute} such requests a minute.`, waitMs);
    this.#refilledAt.set(sender, refilledAt, 0);
  }
}

export function tooMany(reason: string, waitMs: number): PublicError {
  const seconds = Math.ceil(waitMs / 1_000);
  const error = new PublicError("rate-limited", `${reason} Try again in ${seconds} s.`);
  error.headers["Retry-After"] = String(seconds);
  return error;
}
