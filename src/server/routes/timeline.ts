import { streamSSE } from "hono/streaming";
import { onAbort } from "../../base/abort.js";
import { messageOf } from "../../base/errors.js";
import type { EventBody } from "../../session/events.js";
import { visibleHead } from "../access.js";
import type { Identity } from "../api-types.js";
import { eventsQuery, readQuery } from "../bodies.js";
import { redactEvent } from "../redaction.js";
import type { App, Services } from "../services.js";

/** Often enough for proxies that drop a silent connection. The right to watch is checked again at each. */
const HEARTBEAT_MS = 15_000;

export function routeTimeline(app: App, { runtime, catalog, authenticate, draining, report }: Services): void {
  function shown<Event extends EventBody>({ role }: Identity, workflow: string, event: Event): Event | undefined {
    return role === "admin" ? event : redactEvent(event, catalog.find(workflow)?.machine);
  }

  app.get("/v1/sessions/:id/steps", async (c) => {
    const { identity } = c.var;
    const { sessionId, workflow, isUnstarted } = await visibleHead(runtime, identity, c.req.param("id"));
    const steps = isUnstarted ? [] : await runtime.sessions.timeline(sessionId);
    const lastEventId = steps.reduce((count, { events }) => count + events.length, 0);
    for (const step of steps) step.events = step.events.flatMap((event) => shown(identity, workflow, event) ?? []);
    return c.json({ steps, lastEventId });
  });

  app.get("/v1/sessions/:id/events", async (c) => {
    const { identity } = c.var;
    const { sessionId, workflow } = await visibleHead(runtime, identity, c.req.param("id"));
    const lastSeen = c.req.header("last-event-id");
    const query = readQuery({ ...c.req.query(), ...(lastSeen && { after: lastSeen }) }, eventsQuery);

    // Nobody would read the stream, and so nobody would close it.
    if (c.req.method === "HEAD") return c.body(null, 200, { "Content-Type": "text/event-stream" });
    c.header("X-Accel-Buffering", "no");
    return streamSSE(c, async (stream) => {
      const gone = new AbortController();
      stream.onAbort(() => gone.abort());
      const unlisten = onAbort(c.req.raw.signal, () => stream.abort());
      const beat = async (): Promise<void> => {
        await visibleHead(runtime, await authenticate(c.req.raw), sessionId);
        await stream.write(": alive\n\n");
      };
      const heartbeat = setInterval(() => beat().catch(() => gone.abort()), HEARTBEAT_MS);
      try {
        await stream.write(": open\n\n");
        for await (const event of runtime.sessions.events(sessionId, { ...query, signal: gone.signal })) {
          if (gone.signal.aborted) break;
          const data = shown(identity, workflow, event);
          const id = event.live ? undefined : String(event.seq);
          if (data) await stream.writeSSE({ event: event.type, id, data: JSON.stringify(data) });
        }
      } catch (error) {
        // The client reconnects from its last id.
        if (!draining.aborted) report(`The event stream of session '${sessionId}' broke. ${messageOf(error)}`);
      } finally {
        clearInterval(heartbeat);
        unlisten();
      }
    });
  });
}
