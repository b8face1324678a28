// A session's events: all at once as numbered steps, or as a stream.
import { streamSSE } from "hono/streaming";
import { z } from "zod";
import { onAbort } from "../../base/abort.js";
import { messageOf } from "../../base/errors.js";
import type { StoredEvent } from "../../session/events.js";
import { visibleHead } from "../access.js";
import { EventStream } from "../event-stream.js";
import { route } from "../route.js";
import { openObject } from "./session-schemas.js";

/** Often enough for proxies that drop a silent connection. The right to watch is checked again at each. */
const HEARTBEAT_MS = 15_000;

const step = z.object({ step: z.int(), ts: z.int(), state: z.string(), events: z.array(openObject<StoredEvent>()) });
const lastSeen = z.coerce.number().int().min(0).optional();

export const timelineRoutes = [
  route(
    "GET /v1/sessions/:id/steps",
    {
      id: "listSteps",
      summary: "A session's numbered steps. Follow them with its events, from lastEventId",
      needs: "follow",
      shows: "steps",
      answers: { 200: z.object({ workflow: z.string().optional(), steps: z.array(step), lastEventId: z.int() }) },
    },
    async ({ identity, params: { id } }, { runtime }) => {
      const { workflow, isUnstarted } = await visibleHead(runtime, identity, id);
      const steps = isUnstarted ? [] : await runtime.sessions.timeline(id);
      const lastEventId = steps.reduce((count, { events }) => count + events.length, 0);
      return { workflow, steps, lastEventId };
    },
  ),

  route(
    "GET /v1/sessions/:id/events",
    {
      id: "streamEvents",
      summary: "A session's events, from Last-Event-ID on",
      needs: "follow",
      shows: "event",
      query: z.strictObject({ after: lastSeen, follow: z.stringbool().default(true) }),
      headers: z.object({ "Last-Event-ID": lastSeen.describe("It outranks the query's after.") }),
      answers: { 200: "text/event-stream" },
    },
    async ({ identity, params, query, headers, http }, { runtime, catalog, authenticate, users, draining, report }) => {
      const { sessionId, workflow } = await visibleHead(runtime, identity, params.id);
      const after = headers["Last-Event-ID"] ?? query.after;
      // Nobody would read the stream, and so nobody would close it.
      if (http.req.method === "HEAD") return http.body(null, 200, { "Content-Type": "text/event-stream" });
      const release = users.openStream(identity);
      http.header("X-Accel-Buffering", "no");
      return streamSSE(http, async (stream) => {
        const gone = new AbortController();
        stream.onAbort(() => gone.abort());
        const unlisten = onAbort(http.req.raw.signal, () => stream.abort());
        const events = new EventStream(stream, { role: identity.role, catalog, workflow });
        const beat = async (): Promise<void> => {
          await visibleHead(runtime, await authenticate(http.req.raw), sessionId);
          events.beat();
        };
        const heartbeat = setInterval(() => beat().catch(() => gone.abort()), HEARTBEAT_MS);
        try {
          void stream.write(": open\n\n");
          for await (const event of runtime.sessions.events(sessionId, {
            after,
            follow: query.follow,
            signal: gone.signal,
          })) {
            if (gone.signal.aborted) break;
            await events.send(event);
          }
        } catch (error) {
          // The client reconnects from its last id.
          if (!draining.aborted) report(`The event stream of session '${sessionId}' broke. ${messageOf(error)}`);
        } finally {
          clearInterval(heartbeat);
          unlisten();
          release();
        }
      });
    },
  ),
];
