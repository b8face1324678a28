// Cron on the embedded store. Each schedule's last tick is stored, so a restart neither repeats a tick nor drops one.
import { Cron } from "croner";
import { InvalidInputError, messageOf } from "../base/errors.js";
import type { Runtime } from "../sdk/runtime.js";
import { SessionConflictError, SessionOwnershipError } from "../session/errors.js";
import { fireTick, type Schedule } from "./engine.js";

export interface Mark extends Pick<Schedule, "cron" | "timezone"> {
  /** Every tick up to this time has been dealt with. */
  upTo: number;
}

export const SPACE = "schedules";

export const keyOf = ({ workflow, trigger }: Schedule): string => `${workflow}/${trigger}`;

export class Ticks {
  readonly #runtime: Runtime;
  readonly #report: (message: string) => void;
  #schedules = new Map<string, { schedule: Schedule; dueAt: number }>();

  constructor(runtime: Runtime, report: (message: string) => void) {
    this.#runtime = runtime;
    this.#report = report;
  }

  /** A schedule that is taken away is forgotten, so that it owes nothing if it comes back. */
  async replace(schedules: readonly Schedule[]): Promise<void> {
    const { values } = this.#runtime.store;
    const before = this.#schedules;
    this.#schedules = new Map(schedules.map((schedule) => [keyOf(schedule), { schedule, dueAt: 0 }]));
    for (const key of before.keys()) {
      if (!this.#schedules.has(key)) await values.swap(SPACE, key, await values.get(SPACE, key), undefined);
    }
  }

  /** Stores a firing for each schedule that is due, and gives their sessions. Missed ticks fire once, as the latest. */
  async fireDue(now: number): Promise<string[]> {
    const { values } = this.#runtime.store;
    const sessions: string[] = [];
    for (const [key, entry] of this.#schedules) {
      if (entry.dueAt > now) continue;
      const { cron, timezone } = entry.schedule;
      const pattern = new Cron(cron, { timezone });
      const stored = await values.get(SPACE, key);
      const mark: Mark | undefined = stored === undefined ? undefined : JSON.parse(stored);
      const isKnown = mark?.cron === cron && mark.timezone === timezone;
      const [latest] = pattern.previousRuns(1, new Date(now + 1));
      const tick = isKnown && latest && latest.getTime() > mark.upTo ? latest : undefined;

      // The firing goes first. After a crash between the two writes its idempotency key keeps it from running twice.
      if (tick) sessions.push(...(await fireOrReport(this.#runtime, entry.schedule, tick, this.#report)));
      if (tick || !isKnown) {
        await values.swap(SPACE, key, stored, JSON.stringify({ cron, timezone, upTo: now } satisfies Mark));
      }
      entry.dueAt = pattern.nextRun(new Date(now))?.getTime() ?? Number.POSITIVE_INFINITY;
    }
    return sessions;
  }
}

const REFUSALS = [InvalidInputError, SessionOwnershipError, SessionConflictError];

/** A tick that its trigger or its session refuses would be refused for ever, so it is reported and passed over. */
export async function fireOrReport(
  runtime: Runtime,
  schedule: Schedule,
  tick: Date,
  report: (message: string) => void,
): Promise<string[]> {
  try {
    return [await fireTick(runtime, schedule, tick)];
  } catch (error) {
    if (!REFUSALS.some((kind) => error instanceof kind)) throw error;
    report(`The tick of ${keyOf(schedule)} at ${tick.toISOString()} did not fire. ${messageOf(error)}`);
    return [];
  }
}
