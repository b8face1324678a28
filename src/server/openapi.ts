// The OpenAPI 3.1 document: the fixed routes, and one for each trigger with its own signature.
import { z } from "zod";
import type { Workflow } from "../sdk/workflow.js";
import type { JsonSchema, Trigger } from "../spec/machine.js";
import { signatureJsonSchema } from "../spec/signature.js";
import * as bodies from "./bodies.js";
import { listOf, objectOf, pageOf, ref, SCHEMAS } from "./openapi-schemas.js";

interface Operation {
  id: string;
  summary: string;
  query?: z.ZodObject;
  body?: JsonSchema;
  /** The JSON of a success, unless `media` names another type. */
  answer?: JsonSchema;
  media?: string;
  status?: number;
  /** It takes `Idempotency-Key` and `Prefer`. */
  sends?: boolean;
  /** It needs no token. */
  open?: boolean;
}

function schemaOf(schema: z.ZodType): JsonSchema {
  const { $schema: _, ...json } = z.toJSONSchema(schema, { io: "input" });
  return json;
}

const sending = (id: string, summary: string, body: z.ZodType): Operation => ({
  id,
  summary,
  body: schemaOf(body),
  answer: ref("Outcome"),
  sends: true,
});

const fixedOperations = (): Record<string, Operation> => ({
  "get /healthz": { id: "health", summary: "Whether the server takes work", answer: ref("Health"), open: true },
  "get /v1/me": { id: "me", summary: "Who you are", answer: ref("Identity") },
  "get /v1/workflows": {
    id: "listWorkflows",
    summary: "The workflows and their triggers",
    answer: objectOf({ workflows: listOf(ref("WorkflowSummary")) }),
  },
  "get /v1/workflows/{slug}": { id: "getWorkflow", summary: "A workflow's graph", answer: ref("Workflow") },
  "get /v1/decisions": {
    id: "listDecisions",
    summary: "The decisions that you may make, oldest first",
    query: bodies.decisionQuery,
    answer: pageOf("decisions", "Decision"),
  },
  "get /v1/sessions": {
    id: "listSessions",
    summary: "The sessions that you may see, newest first",
    query: bodies.sessionsQuery,
    answer: pageOf("sessions", "SessionSummary"),
  },
  "get /v1/sessions/{id}": { id: "getSession", summary: "A session", answer: ref("Session") },
  "get /v1/sessions/{id}/steps": { id: "listSteps", summary: "A session's numbered steps", answer: ref("Steps") },
  "get /v1/sessions/{id}/events": {
    id: "streamEvents",
    summary: "A session's events, from Last-Event-ID on",
    query: bodies.eventsQuery,
    media: "text/event-stream",
  },
  "get /v1/sessions/{id}/files": {
    id: "listFiles",
    summary: "A session's files",
    answer: objectOf({ files: listOf(ref("File")) }),
  },
  "get /v1/sessions/{id}/files/{path}": { id: "getFile", summary: "A file", media: "application/octet-stream" },
  "get /v1/sessions/{id}/case": { id: "getCase", summary: "A session as a test case", answer: ref("Case") },
  "post /v1/sessions/{id}/decision": sending("decide", "Decide a human state", bodies.decisionBody),
  "post /v1/sessions/{id}/deliveries": sending("deliver", "End a wait with an event", bodies.deliveryBody),
  "post /v1/sessions/{id}/messages": sending("sendMessage", "Send a session a message", bodies.messageBody),
  "post /v1/sessions/{id}/cancel": { id: "cancel", summary: "Cancel a session", answer: ref("Outcome") },
  "post /v1/sessions/{id}/fork": {
    id: "fork",
    summary: "Make a new session from a step",
    body: schemaOf(bodies.forkBody),
    answer: ref("SessionSummary"),
    status: 201,
  },
});

export function openApiDocument(workflows: readonly Workflow[]): JsonSchema {
  const triggers = workflows.flatMap(({ slug, machine }) =>
    [...machine.triggers.values()].flatMap((trigger) => triggerOperations(slug, trigger)),
  );
  const paths = [...triggers, ...Object.entries(fixedOperations())].map(([route, operation]) => {
    const [method = "", path = ""] = route.split(" ");
    return [path, { [method]: describe(path, operation) }];
  });
  return {
    openapi: "3.1.0",
    info: { title: "archmax", version: "1" },
    security: [{ token: [] }],
    paths: Object.fromEntries(paths),
    components: { schemas: SCHEMAS, securitySchemes: { token: { type: "http", scheme: "bearer" } } },
  };
}

function triggerOperations(slug: string, trigger: Trigger): [string, Operation][] {
  const { id, requires, returns, description = `Fire '${id}' of '${slug}'` } = trigger;
  const files = requires.filter(({ type }) => type === "file");
  const values = requires.filter(({ type }) => type !== "file");
  const uploads = files.map(({ name, description }) => [name, { ...schemaOf(bodies.fileBody), description }]);
  const body = objectOf(
    {
      ...(values.length > 0 && { variables: signatureJsonSchema(values) }),
      ...(files.length > 0 && { files: objectOf(Object.fromEntries(uploads)) }),
    },
    {
      sessionId: { type: "string" },
      message: { type: "string" },
      ...(values.length === 0 && { variables: { type: "object" } }),
    },
  );
  const answer = { allOf: [ref("Outcome"), objectOf({}, { returns: signatureJsonSchema(returns) })] };

  const segment = encodeURIComponent(id);
  const firing: Operation = { id: `fire_${slug}_${id}`, summary: description, body, answer, sends: true };
  const hook: Operation = {
    id: `hook_${slug}_${id}`,
    summary: `A webhook, signed as the connection '${trigger.connection}' says`,
    body: {},
    answer: ref("Accepted"),
    status: 202,
    open: true,
  };
  const operations: [string, Operation][] = [[`post /v1/workflows/${slug}/triggers/${segment}`, firing]];
  if (trigger.connection !== undefined) operations.push([`post /hooks/${slug}/${segment}`, hook]);
  return operations;
}

function describe(path: string, operation: Operation): JsonSchema {
  const { id, summary, query, body, answer, media, status = 200, sends, open } = operation;
  const json = (schema: JsonSchema | undefined): JsonSchema => ({ "application/json": { schema } });
  const text = { type: "string" };
  const parameters = [
    ...Array.from(path.matchAll(/\{(\w+)\}/g), ([, name]) => ({ name, in: "path", required: true, schema: text })),
    ...Object.entries(query?.shape ?? {}).map(([name, schema]) => ({ name, in: "query", schema: schemaOf(schema) })),
    ...(sends ? [{ name: "Idempotency-Key", in: "header", schema: text }] : []),
    ...(sends ? [{ name: "Prefer", in: "header", schema: { ...text, enum: ["respond-async"] } }] : []),
  ];
  return {
    operationId: id,
    summary,
    parameters,
    security: open ? [] : undefined,
    requestBody: body && { required: true, content: json(body) },
    responses: {
      [status]: { description: "Done", content: media ? { [media]: {} } : json(answer) },
      ...(sends && { 202: { description: "Stored, and will run", content: json(ref("Accepted")) } }),
      default: { description: "Refused", content: json(ref("Error")) },
    },
  };
}
