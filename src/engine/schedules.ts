// Cron, on either store. The store has each schedule and how far it has fired, so a restart neither repeats a tick nor
// drops one. Any number of processes may fire a tick: its idempotency key makes it run once.
import { Cron } from "croner";
import { InvalidInputError, messageOf } from "../base/errors.js";
import type { Runtime } from "../sdk/runtime.js";
import { SessionConflictError, SessionOwnershipError } from "../session/errors.js";
import { TICK_PREFIX } from "../session/input.js";
import type { Schedule } from "./port.js";

const SPACE = "schedules";
/** A takeover or a restart of the database costs no tick. After a longer gap only the latest fires. */
const CATCH_UP_MS = 60_000;
const REFUSALS = [InvalidInputError, SessionOwnershipError, SessionConflictError];

interface Mark extends Pick<Schedule, "cron" | "timezone"> {
  /** Every tick up to this time has been dealt with. */
  upTo: number;
}

export class Schedules {
  readonly #runtime: Runtime;
  readonly #report: (message: string) => void;
  /** When each stored mark has its next tick, since working that out is slow. */
  #dueAt = new Map<string, number>();

  constructor(runtime: Runtime, report: (message: string) => void) {
    this.#runtime = runtime;
    this.#report = report;
  }

  /** Those in force are the ones that any process gave last. One that is taken away owes nothing if it comes back. */
  async replace(schedules: readonly Schedule[], now: number): Promise<void> {
    const { values } = this.#runtime.store;
    const wanted = new Map(schedules.map((schedule) => [`${schedule.workflow}/${schedule.trigger}`, schedule]));
    const stored = new Map(await values.entries(SPACE));
    for (const key of new Set([...stored.keys(), ...wanted.keys()])) {
      const { cron, timezone } = wanted.get(key) ?? {};
      const fresh = cron && JSON.stringify({ cron, timezone, upTo: now });
      for (let text = stored.get(key); ; text = await values.get(SPACE, key)) {
        const mark: Partial<Mark> = JSON.parse(text ?? "{}");
        if ((mark.cron === cron && mark.timezone === timezone) || (await values.swap(SPACE, key, text, fresh))) break;
      }
    }
  }

  /** Stores a firing for each tick that is due, and tells `onFired` its session. A fault stops only its own schedule. */
  async fireDue(now: number, onFired?: (sessionId: string) => void): Promise<void> {
    const { values } = this.#runtime.store;
    const known = this.#dueAt;
    const faults: unknown[] = [];
    this.#dueAt = new Map();
    for (const [key, text] of await values.entries(SPACE)) {
      const mark: Mark = JSON.parse(text);
      const dueAt = known.get(text) ?? nextTick(mark, mark.upTo);
      this.#dueAt.set(text, dueAt);
      // A mark from the future was made by a clock that has since been corrected.
      if (dueAt > now && mark.upTo <= now + CATCH_UP_MS) continue;
      try {
        // The firings go first. After a crash before the mark is moved, their keys keep them from running twice.
        for (const tick of dueTicks(mark, now)) await this.#fire(key, new Date(tick).toISOString(), onFired);
        await values.swap(SPACE, key, text, JSON.stringify({ ...mark, upTo: now }));
      } catch (error) {
        faults.push(error);
      }
    }
    if (faults.length > 0) throw faults[0];
  }

  /** A tick that its trigger or its session refuses would be refused for ever, so it is reported and passed over. */
  async #fire(key: string, time: string, onFired?: (sessionId: string) => void): Promise<void> {
    const [slug = "", ...rest] = key.split("/");
    const id = rest.join("/");
    const firing = { trigger: id, variables: { scheduled_at: time }, idempotencyKey: `${TICK_PREFIX}${id}:${time}` };
    try {
      const workflow = await this.#runtime.workflow(slug);
      const { joins, session } = workflow.resolveTrigger(id);
      const sender = { principal: TICK_PREFIX + id, joins };
      // No caller can have this id, so the tick goes there too if one has taken the id that its `session` path gives.
      const own = `${TICK_PREFIX}${key}/${time}`;
      const hasPath = (session ?? this.#runtime.options.sessionPath) !== undefined;
      const { sessionId, outcome } = await workflow
        .enqueue(hasPath ? undefined : own, firing, sender)
        .catch((error) => {
          if (!(error instanceof SessionOwnershipError)) throw error;
          return workflow.enqueue(own, firing, sender);
        });
      if (outcome?.issues) throw new InvalidInputError(outcome.rejected);
      onFired?.(sessionId);
    } catch (error) {
      if (!REFUSALS.some((kind) => error instanceof kind)) throw error;
      this.#report(`The tick of ${key} at ${time} did not fire. ${messageOf(error)}`);
    }
  }
}

/** Infinite if there is none. */
export function nextTick({ cron, timezone }: Pick<Mark, "cron" | "timezone">, after: number): number {
  return new Cron(cron, { timezone }).nextRun(new Date(after))?.getTime() ?? Number.POSITIVE_INFINITY;
}

/** The times of the ticks to fire now, oldest first. */
export function dueTicks(mark: Mark, now: number): number[] {
  const ticks: number[] = [];
  let tick = nextTick(mark, mark.upTo);
  if (tick < now - CATCH_UP_MS) {
    const [latest] = new Cron(mark.cron, { timezone: mark.timezone }).previousRuns(1, new Date(now + 1));
    tick = latest?.getTime() ?? tick;
  }
  for (; tick <= now; tick = nextTick(mark, tick)) ticks.push(tick);
  return ticks;
}
