// The routes that give a session an input: a firing, webhook, decision, delivery or message.
import type { Context } from "hono";
import { z } from "zod";
import type { Outcome } from "../../session/views.js";
import type { Trigger } from "../../spec/machine.js";
import { signatureJsonSchema } from "../../spec/signature.js";
import { HttpError } from "../http-error.js";
import type { Accepted } from "../intake.js";
import { readBytes } from "../read-request.js";
import { type Contract, route } from "../route.js";
import { readWebhook } from "../webhooks.js";
import { outcome } from "./session-schemas.js";

export const fileBody = z
  .union(
    [
      z.strictObject({ name: z.string(), content: z.string() }),
      z.strictObject({ name: z.string(), base64: z.base64() }),
    ],
    "a file must be { name, content } or { name, base64 }",
  )
  .transform((file) => ("base64" in file ? { name: file.name, content: Buffer.from(file.base64, "base64") } : file));

const seeds = {
  message: z.string().optional(),
  variables: z.record(z.string(), z.unknown()).optional(),
  files: z.record(z.string(), fileBody).optional(),
  attachments: z.array(fileBody).optional().describe("Files that set no variable. The model sees images and PDFs."),
};
const seq = z.int().optional().describe("The pending.seq that this answers. A stale one is refused.");

/** Not in the bodies that MCP shares, since a model writes those. */
const context = z
  .record(z.string(), z.unknown())
  .optional()
  .describe("For the turn's tool handlers alone. It is in no answer, event or export.");

export const firingBody = z.strictObject({ sessionId: z.string().optional(), ...seeds, context });
export const deliveryBody = z.strictObject({
  trigger: z.union([z.string(), z.strictObject({ id: z.string() })], "give the id of the event, as a string"),
  seq,
  ...seeds,
});
export const decisionBody = z.strictObject({
  to: z.string(),
  comment: z.string().optional(),
  seq,
  args: z.record(z.string(), z.unknown()).optional().describe("For staff who approve a call: other arguments for it."),
});
export const messageBody = z
  .strictObject(seeds)
  .omit({ variables: true })
  .refine(({ message, attachments }) => message?.trim() || attachments?.length, {
    path: ["message"],
    error: "it cannot be blank",
  });

const accepted = z.object({ sessionId: z.string(), status: z.literal("accepted") }).meta({ id: "Accepted" });

const handshake = z.unknown().describe("The answer to a ping or a handshake, which starts nothing.");

const anInput = {
  shows: "session" as const,
  headers: z.object({
    "Idempotency-Key": z.string().optional().describe("A repeat runs nothing, and gives the first outcome."),
    Prefer: z.string().optional().describe("With respond-async, the answer is 202 once the input is stored."),
  }),
  answers: { 200: outcome, 202: accepted },
};

export const inputRoutes = [
  route(
    "POST /v1/workflows/:slug/triggers/:id",
    { id: "fire", summary: "Fire a trigger", needs: "talk", body: firingBody, ...anInput, perTrigger: signatureOf },
    async ({ identity, params, body, headers, http }, { intake }) =>
      withStatus(http, await intake.fire(identity, params.slug, params.id, body, optionsOf(headers))),
  ),

  route(
    "POST /v1/sessions/:id/decision",
    {
      id: "decide",
      summary: "Decide a human state",
      needs: "decide",
      body: decisionBody.extend({ context }),
      ...anInput,
    },
    async ({ identity, params, body, headers, http }, { intake }) =>
      withStatus(http, await intake.decide(identity, params.id, body, optionsOf(headers))),
  ),

  route(
    "POST /v1/sessions/:id/deliveries",
    {
      id: "deliver",
      summary: "End a wait with an event",
      needs: "send",
      body: deliveryBody.extend({ context }),
      ...anInput,
    },
    async ({ identity, params, body, headers, http }, { intake }) =>
      withStatus(http, await intake.deliver(identity, params.id, body, optionsOf(headers))),
  ),

  route(
    "POST /v1/sessions/:id/messages",
    {
      id: "sendMessage",
      summary: "Send a session a message",
      needs: "talk",
      body: messageBody.extend({ context }),
      ...anInput,
    },
    async ({ identity, params, body, headers, http }, { intake }) =>
      withStatus(http, await intake.message(identity, params.id, body, optionsOf(headers))),
  ),

  route(
    "POST /v1/sessions/:id/retry",
    { id: "retry", summary: "Continue a failed or rejected turn", needs: "operate", ...anInput },
    async ({ identity, params, headers, http }, { intake }) =>
      withStatus(http, await intake.retry(identity, params.id, optionsOf(headers))),
  ),

  route(
    "POST /hooks/:slug/:trigger",
    {
      id: "hook",
      summary: "A webhook, signed as the trigger's connection says",
      needs: "nothing",
      answers: { 200: handshake, 202: accepted },
      perTrigger: (_, { connection }) => (connection === undefined ? undefined : { body: z.unknown() }),
    },
    async ({ params, http }, { catalog, intake, connections, maxBodyBytes }) => {
      const workflow = catalog.find(params.slug);
      const trigger = workflow?.machine.triggers.get(params.trigger);
      if (!workflow || trigger?.connection === undefined) {
        throw new HttpError(
          "not-found",
          "There is no such webhook. Only a trigger that declares 'connection' has one.",
        );
      }
      const { id, connection } = trigger;
      const opened = connections.get(connection);
      if (!opened)
        throw new HttpError("unavailable", "This trigger's connection is not in the config's 'connections'.");

      const body = await readBytes(http.req.raw, maxBodyBytes);
      const delivery = await readWebhook(opened, trigger, body, http.req.raw.headers);
      if (delivery instanceof Response) return delivery;
      const { firing, deliveryId, answer } = delivery;
      const { sessionId } = await intake.fireSigned(connection, workflow, firing, `${id} ${deliveryId}`);
      // A repeat is not given the outcome: a signature is no right to read.
      return answer ?? withStatus(http, { sessionId, status: "accepted" as const });
    },
  ),
];

export function locationOf(sessionId: string): string {
  return `/v1/sessions/${encodeURIComponent(sessionId)}`;
}

function optionsOf(headers: z.output<typeof anInput.headers>): { idempotencyKey?: string; async: boolean } {
  const preferences = (headers.Prefer ?? "").toLowerCase().split(/[,;]/);
  const async = preferences.some((preference) => preference.trim() === "respond-async");
  return { idempotencyKey: headers["Idempotency-Key"], async };
}

function withStatus<Answer extends Outcome | Accepted>(http: Context, answer: Answer): Answer {
  if ("kind" in answer) return answer;
  http.status(202);
  http.header("Location", locationOf(answer.sessionId));
  http.header("Preference-Applied", "respond-async");
  return answer;
}

/** For the OpenAPI document only: the runtime checks a signature itself. */
function signatureOf(slug: string, { id, description, requires, accepts, returns }: Trigger): Partial<Contract> {
  const values = requires.filter(({ type }) => type !== "file");
  const files = requires.filter(({ type }) => type === "file");
  const optional = accepts.filter(({ type }) => type !== "file");
  const uploads = files.map(({ name, description }) => [name, fileBody.meta({ description })]);
  const variables = z.looseObject({}).meta(signatureJsonSchema(values, optional));
  const returned = z.object({ returns: z.looseObject({}).meta(signatureJsonSchema(returns)).optional() });
  return {
    summary: description ?? `Fire '${id}' of '${slug}'`,
    body: firingBody.extend({
      ...(values.length + optional.length > 0 && { variables: values.length > 0 ? variables : variables.optional() }),
      ...(files.length > 0 && { files: z.object(Object.fromEntries(uploads)).catchall(fileBody) }),
    }),
    answers: { 200: outcome.and(returned), 202: accepted },
  };
}
