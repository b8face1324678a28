// The OpenAPI 3.1 document, derived from the routes' declarations.
import { createDocument, type ZodOpenApiOperationObject, type ZodOpenApiPathsObject } from "zod-openapi";
import type { Workflow } from "../sdk/workflow.js";
import { errorBody } from "./http-error.js";
import type { Contract, Route } from "./route.js";

export function describeRoutes(routes: readonly Route[], workflows: readonly Workflow[], request: Request): object {
  const paths: ZodOpenApiPathsObject = {};
  for (const { name, contract } of routes.flatMap((route) => instancesOf(route, workflows))) {
    const [method = "", path = ""] = name.replace(/\/:(\w+)/g, "/{$1}").split(" ");
    paths[path] = { ...paths[path], [method.toLowerCase()]: operationOf(path, contract) };
  }
  const server = new URL(request.url);
  if (request.headers.get("x-forwarded-proto") === "https") server.protocol = "https";
  return createDocument(
    {
      openapi: "3.1.0",
      info: { title: "archmax", version: "1" },
      servers: [{ url: server.origin }],
      security: [{ token: [] }],
      paths,
      components: { securitySchemes: { token: { type: "http", scheme: "bearer" } } },
    },
    {
      override({ jsonSchema, io }) {
        // A later version may add fields to an answer.
        if (io === "output" && jsonSchema.additionalProperties === false) delete jsonSchema.additionalProperties;
      },
    },
  );
}

/** A route that each trigger has is listed once for each, with the workflow's slug and the trigger's id filled in. */
function instancesOf({ name, contract }: Route, workflows: readonly Workflow[]): Omit<Route, "answer">[] {
  if (!contract.perTrigger) return [{ name, contract }];
  return workflows.flatMap(({ slug, machine }) =>
    [...machine.triggers.values()].flatMap((trigger) => {
      const own = contract.perTrigger?.(slug, trigger);
      const filled = name.replace(":slug", slug).replace(/:\w+/, encodeURIComponent(trigger.id));
      return own ? { name: filled, contract: { ...contract, ...own, id: `${contract.id}_${slug}_${trigger.id}` } } : [];
    }),
  );
}

function operationOf(path: string, contract: Contract): ZodOpenApiOperationObject {
  const { id, summary, needs, query, headers, body, answers } = contract;
  const content = (schema: Contract["answers"][number]) =>
    typeof schema === "string" ? { [schema]: {} } : { "application/json": { schema } };
  const successes = Object.entries(answers).map(([status, answer]) => [
    status,
    { description: status === "202" ? "Stored, and will run" : "Done", content: answer ? content(answer) : undefined },
  ]);
  return {
    operationId: id,
    summary,
    security: needs === "nothing" ? [] : undefined,
    parameters: Array.from(path.matchAll(/\{(\w+)\}/g), ([, name = ""]) => ({
      name,
      in: "path",
      required: true,
      schema: { type: "string" },
    })),
    requestParams: { ...(query && { query }), ...(headers && { header: headers }) },
    requestBody: body && { required: true, content: content(body) },
    responses: { ...Object.fromEntries(successes), default: { description: "Refused", content: content(errorBody) } },
  };
}
