// The engine for one machine. The store is the queue: this only looks there for work, and bounds how much runs at once.

import { messageOf } from "../base/errors.js";
import { type Applicant, FairLane } from "../base/fair-lane.js";
import { uptimeMs } from "../base/uptime.js";
import { TurnDeferredError } from "../runtime/errors.js";
import { nextQueued } from "../runtime/log/queue.js";
import { type Engine, type EngineOptions, isExpected } from "./port.js";
import { repeat } from "./repeat.js";
import { Schedules } from "./schedules.js";

const SWEEP_MS = 250;
const DUE_PAGE = 200;
/** Enough that one sender's due timers seldom hide another's. */
const MOST_IN_LINE = 5_000;
const FIRST_RETRY_MS = 1_000;
const LAST_RETRY_MS = 60_000;

type Job = "resume" | "wake";

export function embeddedEngine({ runtime, concurrency, report }: EngineOptions): Engine {
  const { store } = runtime;
  const now = (): number => Number(runtime.options.clock?.() ?? Date.now());
  const schedules = new Schedules(runtime, report);
  const lane = new FairLane(concurrency, { hasShares: true });
  const stopping = new AbortController();
  const working = new Map<string, Promise<void>>();
  const setbacks = new Map<string, { delayMs: number; retryAt: number }>();
  /** When each turn that waits out an outage is due. */
  const deferred = new Map<string, { from: number; until: number }>();
  /** Sessions that were given more work while they had a job. */
  const again = new Set<string>();
  let sweeping: Promise<void> | undefined;

  /** The work is on behalf of whoever sent the next input, or else of whoever started the session. */
  async function applicantFor(sessionId: string): Promise<Applicant> {
    const input = await nextQueued(runtime, sessionId);
    const { principal = "" } = input ?? (await store.head(sessionId)) ?? {};
    return { sender: principal, isUrgent: input?.content.type === "decision" };
  }

  async function runInSlot(sessionId: string, job: Job): Promise<void> {
    const free = await lane.take(await applicantFor(sessionId), stopping.signal);
    await (job === "wake" ? runtime.wake(sessionId) : runtime.resume(sessionId, { whenDue: true })).finally(free);
    setbacks.delete(sessionId);
  }

  function begin(sessionId: string, job: Job): void {
    if (stopping.signal.aborted || working.has(sessionId)) return;
    const done = runInSlot(sessionId, job)
      .catch((error) => setBack(sessionId, job, error))
      .finally(() => {
        working.delete(sessionId);
        if (again.delete(sessionId)) begin(sessionId, "resume");
      });
    working.set(sessionId, done);
  }

  function setBack(sessionId: string, job: Job, error: unknown): void {
    if (stopping.signal.aborted) return;
    if (error instanceof TurnDeferredError) {
      deferred.set(sessionId, { from: now(), until: error.retryAt });
      return;
    }
    const before = setbacks.get(sessionId);
    const delayMs = Math.min(before ? 2 * before.delayMs : FIRST_RETRY_MS, LAST_RETRY_MS);
    setbacks.set(sessionId, { delayMs, retryAt: uptimeMs() + delayMs });
    if (!isExpected(error) && !before)
      report(`Could not ${job} session '${sessionId}', and will retry. ${messageOf(error)}`);
  }

  function offer(sessionId: string, job: Job): void {
    if (!deferred.has(sessionId) && (setbacks.get(sessionId)?.retryAt ?? 0) <= uptimeMs()) begin(sessionId, job);
  }

  async function resumeAbandoned(): Promise<void> {
    const abandoned = new Set(await store.abandoned());
    for (const sessionId of abandoned) {
      // A caller continues its own children.
      const [topLevel = sessionId] = sessionId.split("~");
      if (topLevel === sessionId || !(abandoned.has(topLevel) || working.has(topLevel))) offer(sessionId, "resume");
    }
  }

  async function wakeDue(): Promise<void> {
    let cursor: string | undefined;
    do {
      const { heads, next } = await store.list({ dueBy: now(), order: "due", limit: DUE_PAGE, cursor });
      const isFull = working.size >= concurrency + MOST_IN_LINE || !lane.hasPlaceFor("");
      for (const { sessionId } of heads) offer(sessionId, "wake");
      cursor = isFull ? undefined : next;
    } while (cursor !== undefined);
  }

  async function sweep(): Promise<void> {
    for (const [sessionId, { retryAt }] of setbacks) {
      if (retryAt + LAST_RETRY_MS < uptimeMs()) setbacks.delete(sessionId);
    }
    const time = now();
    for (const [sessionId, { from, until }] of deferred) if (time < from || until <= time) deferred.delete(sessionId);
    await resumeAbandoned();
    await wakeDue();
    await schedules.fireDue(now(), (sessionId) => begin(sessionId, "resume"));
  }

  return {
    async start() {
      sweeping ??= repeat(sweep, { pauseMs: SWEEP_MS, signal: stopping.signal, report });
    },
    async run(sessionId) {
      if (working.has(sessionId)) again.add(sessionId);
      else begin(sessionId, "resume");
    },
    isFull: () => lane.isAnyoneWaiting,
    schedule: (latest) => schedules.replace(latest, now()),
    async drain() {
      stopping.abort();
      await Promise.all([sweeping, ...working.values()]);
    },
  };
}
