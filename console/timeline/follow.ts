import { useQueryClient } from "@tanstack/react-query";
import { EventSourceParserStream } from "eventsource-parser/stream";
import { useEffect, useState } from "react";
import type { SessionEvent } from "../../src/server/index.js";
import { api, isRefusal, request } from "../api/http.js";
import { sessionQuery } from "../api/queries.js";
import { type Row, Timeline } from "./rows.js";

const RECONNECT_MS = 1_000;
/** The least time between two readings of a session that keeps changing. */
const REFRESH_MS = 250;

export interface LiveTimeline {
  /** Undefined until the stored steps have loaded. */
  rows?: readonly Row[];
  draft?: string;
  setback?: string;
  connected: boolean;
  /** Why the server will not give the timeline. */
  error?: Error;
}

/** A session's timeline as it grows. It also keeps `useSession(id)` up to date. `wanted` turning true starts it anew. */
export function useTimeline(id: string, wanted = true): LiveTimeline {
  const client = useQueryClient();
  const [state, setState] = useState<LiveTimeline>({ connected: false });
  useEffect(() => {
    if (!wanted) return;
    const stop = new AbortController();
    const query = sessionQuery(id);
    // A reading that is under way may be from before the change, and the first is never cut short for another.
    const asRead = () => client.ensureQueryData(query).catch(() => undefined);
    const refresh = throttled(() => asRead().then(() => client.invalidateQueries({ queryKey: query.queryKey })));
    void follow(id, stop.signal, {
      show: setState,
      onStored: refresh,
      onLoaded: async (steps) => {
        if ((await asRead())?.steps !== steps) refresh();
      },
    });
    return () => stop.abort();
  }, [id, wanted, client]);
  return state;
}

interface Listener {
  show(state: LiveTimeline): void;
  /** Hears how many steps were stored at first. The session may have moved between its own reading and theirs. */
  onLoaded(steps: number): void;
  /** Hears of each change after that. */
  onStored(): void;
}

async function follow(id: string, stopped: AbortSignal, { show, onLoaded, onStored }: Listener): Promise<void> {
  const timeline = new Timeline();
  let after: number | undefined;
  let connected = false;
  let error: Error | undefined;
  let drawing = false;

  function redraw(): void {
    if (drawing) return;
    drawing = true;
    requestAnimationFrame(() => {
      drawing = false;
      const { rows, draft, setback } = timeline;
      if (!stopped.aborted)
        show({ rows: after === undefined ? undefined : [...rows], draft, setback, connected, error });
    });
  }

  while (!stopped.aborted && !error) {
    // A browser keeps only six connections to a server, so a hidden tab gives its own back and catches up later.
    if (document.hidden)
      await new Promise((resolve) => document.addEventListener("visibilitychange", resolve, { once: true }));
    const attempt = new AbortController();
    const end = (): void => attempt.abort();
    const signal = attempt.signal;
    if (stopped.aborted) return;
    stopped.addEventListener("abort", end, { signal });
    document.addEventListener("visibilitychange", end, { signal });
    try {
      if (after === undefined) {
        const { steps, lastEventId } = await api("GET /v1/sessions/:id/steps", { params: { id }, signal });
        for (const { step, ts, events } of steps) for (const event of events) timeline.add({ ...event, step, ts });
        after = lastEventId;
        onLoaded(steps.length);
        connected = true;
        redraw();
      }
      const response = await request("GET /v1/sessions/:id/events", { params: { id }, query: { after }, signal });
      connected = true;
      redraw();
      for await (const event of eventsIn(response)) {
        timeline.add(event);
        redraw();
        if (event.live) continue;
        after = event.seq;
        onStored();
      }
    } catch (failure) {
      if (isRefusal(failure)) error = failure as Error;
      if (error && after !== undefined) onStored();
    }
    timeline.dropDraft();
    if (signal.aborted) continue;
    end();
    connected = false;
    redraw();
    await pause(RECONNECT_MS);
  }
}

/** `EventSource` cannot send a token, so the stream is read from `fetch`. */
async function* eventsIn({ body }: Response): AsyncGenerator<SessionEvent> {
  if (!body) return;
  const reader = body.pipeThrough(new TextDecoderStream()).pipeThrough(new EventSourceParserStream()).getReader();
  for (let next = await reader.read(); !next.done; next = await reader.read()) yield JSON.parse(next.value.data);
}

/** Runs `task` soon after each call, but never two at once. */
function throttled(task: () => Promise<unknown>): () => void {
  let [wanted, running] = [false, false];
  return async () => {
    wanted = true;
    if (running) return;
    running = true;
    while (wanted) {
      wanted = false;
      await Promise.all([task(), pause(REFRESH_MS)]);
    }
    running = false;
  };
}

function pause(ms: number): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve, ms));
}
