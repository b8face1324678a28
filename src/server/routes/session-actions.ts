import { demand, startedHead, visibleHead } from "../access.js";
import { decisionBody, deliveryBody, forkBody, messageBody, readBody } from "../bodies.js";
import { type App, locationOf, mannerOf, respond, type Services } from "../services.js";

/** Each checks the right first, so that no body is read for someone who may not send it. */
export function routeSessionActions(app: App, { runtime, engine, intake, maxBodyBytes }: Services): void {
  app.post("/v1/sessions/:id/decision", async (c) => {
    demand(c.var.identity, "decide");
    const body = await readBody(c.req.raw, decisionBody, maxBodyBytes);
    return respond(c, await intake.decide(c.var.identity, c.req.param("id"), body, mannerOf(c)));
  });

  app.post("/v1/sessions/:id/deliveries", async (c) => {
    demand(c.var.identity, "send");
    const body = await readBody(c.req.raw, deliveryBody, maxBodyBytes);
    return respond(c, await intake.deliver(c.var.identity, c.req.param("id"), body, mannerOf(c)));
  });

  app.post("/v1/sessions/:id/messages", async (c) => {
    demand(c.var.identity, "send");
    const { message } = await readBody(c.req.raw, messageBody, maxBodyBytes);
    return respond(c, await intake.message(c.var.identity, c.req.param("id"), message, mannerOf(c)));
  });

  app.post("/v1/sessions/:id/cancel", async (c) => {
    demand(c.var.identity, "send");
    const { sessionId } = await visibleHead(runtime, c.var.identity, c.req.param("id"));
    return c.json(await runtime.cancel(sessionId));
  });

  app.post("/v1/sessions/:id/fork", async (c) => {
    const { identity } = c.var;
    demand(identity, "copy");
    const body = await readBody(c.req.raw, forkBody, maxBodyBytes);
    const { sessionId } = await startedHead(runtime, identity, c.req.param("id"));
    const fork = await runtime.fork(sessionId, { ...body, principal: identity.name });
    if (fork.status === "running") await engine.run(fork.sessionId);
    return c.json(fork, 201, { Location: locationOf(fork.sessionId) });
  });
}
