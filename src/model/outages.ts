// Which endpoints this process has found to be down, so that one probe tests each of them and not every session.
import { uptimeMs } from "../base/uptime.js";

const FIRST_PROBE_MS = 500;
const LONGEST_PROBE_MS = 5_000;

/** A provider or an MCP server gave 429, 5xx or no connection, and the same request may be made again later. */
export class Outage extends Error {
  readonly retryAfterMs: number;

  constructor(cause: string, retryAfterMs = 0) {
    super(cause);
    this.retryAfterMs = retryAfterMs;
  }
}

interface Down {
  cause: string;
  gapMs: number;
  /** By `uptimeMs`. Infinite while a probe is under way. */
  probeAt: number;
}

export class Outages {
  readonly #down = new Map<string, Down>();

  /**
   * Makes the request, unless the endpoint is down and it is not time for a probe. Rejects with an `Outage` in that
   * case, and when `outageIn` finds one in the request's error.
   */
  async reach<Result>(
    endpoint: string,
    request: (isProbe: boolean) => Promise<Result>,
    outageIn: (error: unknown) => Outage | undefined,
  ): Promise<Result> {
    const down = this.#down.get(endpoint);
    if (down && down.probeAt > uptimeMs()) throw new Outage(down.cause);
    if (down) down.probeAt = Number.POSITIVE_INFINITY;
    try {
      const result = await request(down !== undefined);
      this.answered(endpoint);
      return result;
    } catch (error) {
      const outage = outageIn(error);
      // A probe that was cancelled or refused has shown nothing, so the next request is one too.
      if (down) down.probeAt = 0;
      if (!outage) throw error;
      const gapMs = Math.min(down ? 2 * down.gapMs : FIRST_PROBE_MS, LONGEST_PROBE_MS);
      if (down || !this.#down.has(endpoint)) {
        this.#down.set(endpoint, { cause: outage.message, gapMs, probeAt: uptimeMs() + gapMs });
      }
      throw outage;
    }
  }

  answered(endpoint: string): void {
    this.#down.delete(endpoint);
  }
}
