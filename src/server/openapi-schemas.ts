// The shapes of answers, for the OpenAPI document.
import type { JsonSchema } from "../spec/machine.js";
import { STATUSES } from "./bodies.js";
import { STATUS_OF } from "./http-error.js";
import { ROLES } from "./tokens.js";

type Fields = Record<string, JsonSchema>;

const text = { type: "string" };
const integer = { type: "integer" };
const flag = { type: "boolean" };
const anyObject = { type: "object" };

export const ref = (name: string): JsonSchema => ({ $ref: `#/components/schemas/${name}` });
export const listOf = (items: JsonSchema): JsonSchema => ({ type: "array", items });
const oneOf = (...values: readonly string[]): JsonSchema => ({ type: "string", enum: values });

export function objectOf(required: Fields, optional: Fields = {}): JsonSchema {
  return { type: "object", properties: { ...required, ...optional }, required: Object.keys(required) };
}

export const pageOf = (name: string, item: string): JsonSchema =>
  objectOf({ [name]: listOf(ref(item)) }, { next: text });

const standing: Fields = {
  sessionId: text,
  workflow: text,
  state: text,
  variables: { type: "object", additionalProperties: objectOf({ value: {}, locked: flag }) },
  trail: listOf(objectOf({ to: text, kind: text, ts: integer }, { reason: text, by: text })),
};

const ending: Fields = {
  exit: objectOf({ success: flag }, { code: text, reason: text }),
  rejected: text,
  parkedChannel: oneOf("decision", "input"),
  pending: ref("Pending"),
  returns: anyObject,
  usage: anyObject,
};

const transitions = listOf(objectOf({ to: text }, { description: text, type: text }));
const extending = (base: string, fields: Fields): JsonSchema => ({ allOf: [ref(base), objectOf(fields)] });

export const SCHEMAS: Fields = {
  Error: objectOf({
    error: objectOf(
      { code: oneOf(...Object.keys(STATUS_OF)), message: text },
      { issues: listOf(objectOf({ message: text }, { name: text })) },
    ),
  }),
  Health: objectOf({ status: oneOf("ok") }),
  Identity: objectOf({ name: text, role: oneOf(...ROLES) }),
  Accepted: objectOf({ sessionId: text, status: oneOf("accepted") }),
  Outcome: objectOf(
    {
      ...standing,
      kind: oneOf("completed", "parked", "failed", "rejected"),
      disposition: oneOf("turn", "decide", "reply", "deliver", "resume"),
      terminal: flag,
      reply: text,
    },
    ending,
  ),
  Pending: objectOf(
    { channel: oneOf("decision", "input"), state: text, seq: integer, parkedAt: text },
    {
      resumeAt: text,
      reason: text,
      title: text,
      instructions: text,
      evidence: listOf(text),
      approvers: listOf(text),
      transitions,
    },
  ),
  Decision: extending("Pending", { sessionId: text, workflow: text, mayDecide: flag }),
  SessionSummary: objectOf(
    { ...standing, status: oneOf(...STATUSES), createdAt: text, updatedAt: text, steps: integer },
    { ...ending, title: text, parentSessionId: text, principal: text },
  ),
  Session: extending("SessionSummary", {
    queued: flag,
    messages: listOf(objectOf({ role: text, text })),
    children: listOf(objectOf({ sessionId: text, workflow: text, status: oneOf(...STATUSES), state: text })),
    files: listOf(ref("File")),
    may: { type: "object", additionalProperties: flag },
  }),
  File: objectOf({ path: text, size: integer }),
  Steps: objectOf({
    steps: listOf(objectOf({ step: integer, ts: integer, state: text, events: listOf(objectOf({ type: text })) })),
    lastEventId: integer,
  }),
  Case: objectOf({ path: text, yaml: text, fixtures: listOf(objectOf({ path: text, base64: text })) }),
  WorkflowSummary: objectOf(
    {
      slug: text,
      disabled: flag,
      status: oneOf("ok", "stale", "invalid"),
      triggers: listOf(objectOf({ id: text, entry: text, requires: listOf(anyObject), returns: listOf(anyObject) })),
    },
    { title: text },
  ),
  Workflow: extending("WorkflowSummary", {
    states: listOf(objectOf({ slug: text, type: text, transitions }, { detail: anyObject })),
    guarantees: listOf(text),
    diagnostics: listOf(anyObject),
  }),
};
