import { uptimeMs } from "../base/uptime.js";

/** The last quarter of a lease is left for an effect to get under way. */
const SAFE_SHARE = 0.75;

/** One renewal of an owner's lease, as that owner sees it. Make it before asking for the renewal. */
export class Lease {
  readonly #safeMs: number;
  readonly #time = Date.now();
  readonly #uptime = uptimeMs();

  constructor(leaseMs: number) {
    this.#safeMs = leaseMs * SAFE_SHARE;
  }

  /** Both clocks must agree, since one may be set back and the other stops while the machine sleeps. */
  get stands(): boolean {
    return Date.now() - this.#time < this.#safeMs && uptimeMs() - this.#uptime < this.#safeMs;
  }
}
