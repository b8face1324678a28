// Cron in a cluster. Each tick is a delayed DBOS job, named after its time so that there is one however many ask.
// DBOS's own schedules read cron differently from `archmax validate` and the embedded engine, so croner gives the times.
import { Cron } from "croner";
import type { Runtime } from "../sdk/runtime.js";
import type { Schedule } from "../server/engine.js";
import { fireOrReport, keyOf, type Mark, SPACE } from "../server/ticks.js";
import { decode, encode } from "../store/encoding.js";
import type { Database } from "../store/postgres/database.js";
import { addJob, type Job } from "./jobs.js";

/** A takeover or a restart of the database costs no tick. Of those missed for longer, only the latest fires. */
const CATCH_UP_MS = 60_000;

export class Schedules {
  readonly #runtime: Runtime;
  readonly #database: Database;
  readonly #report: (message: string) => void;

  constructor(runtime: Runtime, database: Database, report: (message: string) => void) {
    this.#runtime = runtime;
    this.#database = database;
    this.#report = report;
  }

  /** The store's schedules are those of the process that started, or saw an edit, last. */
  async replace(schedules: readonly Schedule[]): Promise<void> {
    const { values } = this.#runtime.store;
    const wanted = new Map(schedules.map((schedule) => [keyOf(schedule), schedule]));
    const stored = new Map(await values.entries(SPACE));
    for (const key of new Set([...stored.keys(), ...wanted.keys()])) {
      await this.#store(key, wanted.get(key));
      await this.#addNextTick(key);
    }
  }

  async runTick(job: Job): Promise<void> {
    const { subject, at } = job;
    const { values } = this.#runtime.store;
    const key = decode(subject);
    const stored = await values.get(SPACE, key);
    if (stored === undefined) return;
    const mark: Mark = JSON.parse(stored);
    const [workflow = "", ...trigger] = key.split("/");
    const schedule = { workflow, trigger: trigger.join("/"), cron: mark.cron, timezone: mark.timezone };
    const now = Math.max(Date.now(), at ?? 0, mark.upTo);
    // The firings go first. After a crash before the mark is moved, their keys keep them from running twice.
    for (const tick of dueTicks(mark, now)) await fireOrReport(this.#runtime, schedule, tick, this.#report);
    const moved = await values.swap(SPACE, key, stored, JSON.stringify({ ...mark, upTo: now }));
    // An edit that came meanwhile may be due at this very time, and then this job is the only one that it gets.
    await (moved ? this.#addNextTick(key) : this.runTick(job));
  }

  async #store(key: string, schedule: Schedule | undefined): Promise<void> {
    const { values } = this.#runtime.store;
    for (;;) {
      const stored = await values.get(SPACE, key);
      const mark: Mark | undefined = stored === undefined ? undefined : JSON.parse(stored);
      if (mark?.cron === schedule?.cron && mark?.timezone === schedule?.timezone) return;
      const fresh = schedule && { cron: schedule.cron, timezone: schedule.timezone, upTo: Date.now() };
      if (await values.swap(SPACE, key, stored, fresh && JSON.stringify(fresh))) return;
    }
  }

  /** Goes by the mark as it is now, since another process may have moved it and then died. */
  async #addNextTick(key: string): Promise<void> {
    const stored = await this.#runtime.store.values.get(SPACE, key);
    if (stored === undefined) return;
    const { cron, timezone, upTo }: Mark = JSON.parse(stored);
    const at = new Cron(cron, { timezone }).nextRun(new Date(upTo))?.getTime();
    if (at === undefined) return;
    await addJob(
      this.#database,
      { queue: "ticks", type: "tick", subject: encode(key), at, tries: 0 },
      { unique: true },
    );
  }
}

/** The ticks to fire now, oldest first. */
export function dueTicks({ cron, timezone, upTo }: Mark, now: number): Date[] {
  const pattern = new Cron(cron, { timezone });
  const ticks: Date[] = [];
  let tick = pattern.nextRun(new Date(Math.max(upTo, now - CATCH_UP_MS)));
  for (; tick && tick.getTime() <= now; tick = pattern.nextRun(tick)) ticks.push(tick);
  if (ticks.length > 0) return ticks;
  return pattern.previousRuns(1, new Date(now)).filter((latest) => latest.getTime() > upTo);
}
