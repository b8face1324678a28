import { demand } from "../access.js";
import { firingBody, readBody, readBytes } from "../bodies.js";
import { HttpError } from "../http-error.js";
import { type App, mannerOf, respond, type Services } from "../services.js";
import { firingOf } from "../webhooks.js";
import { workflowSummary, workflowView } from "../workflow-view.js";

export function routeWorkflows(app: App, { catalog, intake, connections, maxBodyBytes }: Services): void {
  app.get("/v1/workflows", (c) => c.json({ workflows: catalog.entries().map(workflowSummary) }));

  app.get("/v1/workflows/:slug", (c) => c.json(workflowView(catalog.entry(c.req.param("slug")), c.var.identity)));

  app.post("/v1/workflows/:slug/triggers/:id", async (c) => {
    const { slug, id } = c.req.param();
    demand(c.var.identity, "send");
    const body = await readBody(c.req.raw, firingBody, maxBodyBytes);
    return respond(c, await intake.fire(c.var.identity, slug, id, body, mannerOf(c)));
  });

  app.post("/hooks/:slug/:trigger", async (c) => {
    const workflow = catalog.find(c.req.param("slug"));
    const trigger = workflow?.machine.triggers.get(c.req.param("trigger"));
    if (!workflow || trigger?.connection === undefined) {
      throw new HttpError("not-found", "There is no such webhook. Only a trigger that declares 'connection' has one.");
    }
    const verify = connections.get(trigger.connection);
    if (!verify) throw new HttpError("unavailable", "This trigger's connection is not in the config's 'connections'.");

    const body = await readBytes(c.req.raw, maxBodyBytes);
    const { deliveryId, variables } = await verify(body, c.req.raw.headers);
    const firing = firingOf(trigger, body, variables);
    const { sessionId } = await intake.fireSigned(trigger.connection, workflow, firing, `${trigger.id} ${deliveryId}`);
    // A repeat is not given the outcome: a signature is no right to read.
    return respond(c, { sessionId, status: "accepted" });
  });
}
