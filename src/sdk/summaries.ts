import { BoundedCache } from "../base/bounded-cache.js";
import { withTodaysTerms } from "../runtime/care/amend.js";
import type { Host } from "../runtime/host.js";
import { readWholeSteps } from "../runtime/log/reading.js";
import { fold } from "../session/fold.js";
import { exists } from "../session/session.js";
import { type SessionSummary, summaryOf } from "../session/views.js";
import type { SessionHead } from "../store/port.js";

/** A shorter log is folded about as quickly as it is looked up. */
const REMEMBERED_FROM_RECORDS = 100;

/** Summaries for listings. That of a long session is kept, so that a list which is polled does not read its log again. */
export class Summaries {
  readonly #host: Host;
  /** By uid. */
  readonly #known = new BoundedCache<{ records: number; json: string }>({ entries: 10_000, size: 16_000_000 });

  constructor(host: Host) {
    this.#host = host;
  }

  /** None if the session was deleted after it was listed. */
  async of({ sessionId, uid }: SessionHead): Promise<SessionSummary[]> {
    const known = this.#known.get(uid);
    if (known && (await this.#host.store.read(sessionId, known.records)).length === 0)
      return [await withTodaysTerms(this.#host, JSON.parse(known.json))];

    const session = fold(sessionId, await readWholeSteps(this.#host, sessionId));
    if (!exists(session)) return [];
    const summary = summaryOf(session);
    const { records } = session.counts;
    if (records >= REMEMBERED_FROM_RECORDS) {
      const json = JSON.stringify(summary);
      this.#known.set(session.uid, { records, json }, json.length);
    }
    return [await withTodaysTerms(this.#host, summary)];
  }
}
