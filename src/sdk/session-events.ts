// A session's events, read back from its log and followed as it grows.
import { onAbort } from "../base/abort.js";
import type { Host } from "../runtime/host.js";
import { readWholeSteps } from "../runtime/log/reading.js";
import { type EventBody, eventsOf, isLive, type StoredEvent } from "../session/events.js";
import { apply } from "../session/fold.js";
import { emptySession, type Session } from "../session/session.js";
import type { EventBus } from "./event-bus.js";
import type { Feeds, Link, SessionEvent } from "./session-feed.js";

export type { SessionEvent };

interface Source {
  host: Host;
  bus: EventBus;
  feeds: Feeds;
}

/** The most live events that are kept for a reader who is behind. The stored ones repeat what matters of them. */
const MOST_LIVE_EVENTS = 10_000;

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

/** A stored event is one object for all who read it in this process, so none may change it. */
export async function* sessionEvents(
  { host, bus, feeds }: Source,
  sessionId: string,
  options: EventOptions,
): AsyncGenerator<SessionEvent> {
  const { after = 0, follow, signal } = options;
  const live: Placed[] = [];
  let link: Link | undefined;
  let [grown, ended] = [true, false];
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
          if (!isLive(event) || live.length >= MOST_LIVE_EVENTS) return;
          live.push({ event, position });
          wake();
        }, sessionId),
        host.store.relay?.listen(sessionId, (message) => {
          const placed = message as Placed;
          // One that the log has overtaken would repeat text that has already gone out whole.
          if (placed.position >= (link?.records ?? 0) && live.length < MOST_LIVE_EVENTS) live.push(placed);
          wake();
        }),
      ];

  /** A live event goes out once the records before it have, and before those that follow it. */
  function* liveEvents({ records, seq, steps }: Link): Generator<SessionEvent> {
    for (let next = live[0]; next && next.position <= records; next = live[0]) {
      live.shift();
      yield { ...next.event, seq, sessionId, step: steps + 1, live: true };
    }
  }

  try {
    const feed = await feeds.of(sessionId);
    link = await feed.linkBefore(after);
    while (!ended) {
      const hasGrown = grown;
      grown = false;
      if (hasGrown) await feed.catchUp();
      while (link.next) {
        if (live.length > 0) yield* liveEvents(link);
        link = link.next;
        for (const event of link.events) if (event.seq > after) yield event;
      }
      yield* liveEvents(link);
      if (!follow) return;
      // A live event may have come since the last was handed out, when there was nobody to wake.
      const isDue = link.next !== undefined || (live[0] !== undefined && live[0].position <= link.records);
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
