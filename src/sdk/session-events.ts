// A session's events, read back from its log and followed as it grows.
import { onAbort } from "../base/abort.js";
import type { Host } from "../runtime/host.js";
import { readRecords, readWholeSteps } from "../runtime/log/reading.js";
import { type EventBody, eventsOf, isLive, type StoredEvent } from "../session/events.js";
import { apply } from "../session/fold.js";
import { emptySession, type Session } from "../session/session.js";
import type { EventBus } from "./event-bus.js";

interface Source {
  host: Host;
  bus: EventBus;
}

/**
 * `seq` numbers the session's stored events from 1, the same in every process. A `live` event is not stored, and
 * repeats the `seq` before it. `step` is the step that the event belongs to.
 */
export type SessionEvent = EventBody & { ts: number; seq: number; sessionId: string; step: number; live?: true };

export interface EventOptions {
  /** The last `seq` already seen. */
  after?: number;
  /** Keeps going as the session does, until `signal` aborts or the runtime closes. */
  follow?: boolean;
  signal?: AbortSignal;
}

export interface TimelineStep {
  step: number;
  ts: number;
  /** Where the session stood after it. */
  state: string;
  events: StoredEvent[];
}

/** A live event, and how many records its session had when it happened. */
interface Placed {
  event: EventBody & { ts: number };
  position: number;
}

/** Other processes read the stored events from the log, so only the live ones are sent to them. */
export function relayEvent({ store, now }: Host, session: Session, event: EventBody): void {
  if (!store.relay || !isLive(event)) return;
  store.relay.send(session.id, { event: { ...event, ts: now() }, position: session.counts.records } satisfies Placed);
}

export async function* sessionEvents(
  { host, bus }: Source,
  sessionId: string,
  options: EventOptions,
): AsyncGenerator<SessionEvent> {
  const { after = 0, follow, signal } = options;
  const session = emptySession(sessionId);
  const live: Placed[] = [];
  let [seq, grown, ended] = [0, true, false];
  let wake = (): void => {};
  const end = (): void => {
    ended = true;
    wake();
  };
  const stops = !follow
    ? []
    : [
        onAbort(signal, end),
        onAbort(host.shutdown, end),
        host.store.watch(sessionId, () => {
          grown = true;
          wake();
        }),
        bus.subscribe((event, position) => {
          if (!isLive(event)) return;
          live.push({ event, position });
          wake();
        }, sessionId),
        host.store.relay?.listen(sessionId, (message) => {
          const placed = message as Placed;
          // One that the log has overtaken would repeat text that has already gone out whole.
          if (placed.position >= session.counts.records) live.push(placed);
          wake();
        }),
      ];

  /** A live event goes out once the records before it have, and before those that follow it. */
  function* liveEvents(): Generator<SessionEvent> {
    for (let next = live[0]; next && next.position <= session.counts.records; next = live[0]) {
      live.shift();
      yield { ...next.event, seq, sessionId, step: session.counts.steps + 1, live: true };
    }
  }

  try {
    while (!ended) {
      const reading = grown;
      grown = false;
      for (const record of reading ? await readRecords(host.store, sessionId, session.counts.records) : []) {
        if (live.length > 0) yield* liveEvents();
        const [ts, step] = [record.ts ?? session.updatedAt, session.counts.steps + 1];
        for (const event of eventsOf(session, record)) if (++seq > after) yield { ...event, ts, seq, sessionId, step };
        apply(session, record);
      }
      yield* liveEvents();
      if (!follow) return;
      // A live event may have come since the last was handed out, when there was nobody to wake.
      const isDue = live[0] !== undefined && live[0].position <= session.counts.records;
      if (!grown && !ended && !isDue) await new Promise<void>((resolve) => (wake = resolve));
    }
  } finally {
    for (const stop of stops) stop?.();
  }
}

export async function timelineOf({ host }: Source, sessionId: string): Promise<TimelineStep[]> {
  const session = emptySession(sessionId);
  const steps: TimelineStep[] = [];
  let events: StoredEvent[] = [];
  for (const record of await readWholeSteps(host, sessionId)) {
    for (const event of eventsOf(session, record)) events.push(event);
    apply(session, record);
    if (record.type !== "step") continue;
    steps.push({ step: session.counts.steps, ts: session.updatedAt, state: session.state, events });
    events = [];
  }
  return steps;
}
