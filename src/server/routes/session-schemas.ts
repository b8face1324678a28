// The SDK's views of a session, which many routes answer with. The compiler holds each schema to its type.
import { z } from "zod";
import type { UnsettledCall } from "../../session/effects.js";
import type { Pending, PendingDecision } from "../../session/park.js";
import type { Outcome, SessionSummary } from "../../session/views.js";
import type { Transition } from "../../spec/machine.js";

export const STATUSES = ["running", "awaiting_decision", "awaiting_input", "completed", "failed", "rejected"] as const;

const text = z.string();
const optionalText = z.string().optional();

/** An object that the OpenAPI document leaves open, and that clients know by its type. */
export const openObject = <Type>(): z.ZodType<Type> => z.looseObject({}) as z.ZodType as z.ZodType<Type>;

export const transition: z.ZodType<Transition> = z.object({
  to: text,
  description: optionalText,
  type: z.enum(["approve", "reject", "refine", "none"]).optional(),
});

const park = z.object({ state: text, seq: z.int(), parkedAt: text, resumeAt: optionalText });

export const pendingDecision: z.ZodType<PendingDecision> = park
  .extend({
    channel: z.literal("decision"),
    title: optionalText,
    instructions: text,
    facts: z.record(text, z.unknown()).describe("The session's variables at the park, which are what is decided on."),
    evidence: z.array(text),
    approvers: z.array(text),
    transitions: z.array(transition),
  })
  .meta({ id: "PendingDecision" });

const pending: z.ZodType<Pending> = z
  .union([pendingDecision, park.extend({ channel: z.literal("input"), reason: text })])
  .meta({ id: "Pending" });

const shared = z.object({
  sessionId: text,
  workflow: text,
  state: text,
  variables: z.record(text, z.object({ value: z.unknown(), locked: z.boolean() })),
  trail: z.array(openObject<Outcome["trail"][number]>()),
  exit: openObject<Outcome["exit"]>().optional().describe("{ success }, with a code and a reason if it is false."),
  rejected: optionalText,
  parkedChannel: z.enum(["decision", "input"]).optional(),
  pending: pending.optional(),
  returns: z.record(text, z.unknown()).optional(),
  unsettled: z
    .array(openObject<UnsettledCall>())
    .optional()
    .describe(
      "The calls that may or may not have taken effect: { id, tool, args, state, startedAt, idempotencyKey, error }.",
    ),
  usage: openObject<Outcome["usage"]>().optional(),
});

export const outcome: z.ZodType<Outcome> = shared
  .extend({
    kind: z.enum(["completed", "parked", "failed", "rejected"]),
    disposition: z.enum(["turn", "decide", "reply", "deliver", "retry", "resume"]),
    terminal: z.boolean(),
    reply: text,
  })
  .meta({ id: "Outcome" });

export const sessionSummary: z.ZodType<SessionSummary> = shared
  .extend({
    status: z.enum(STATUSES),
    attention: z
      .object({ reason: z.enum(["cancelled", "failed", "rejected", "retrying", "outcome-unknown"]), by: optionalText })
      .optional()
      .describe("Why the session needs someone, and who cancelled it."),
    createdAt: text,
    updatedAt: text,
    steps: z.int(),
    title: optionalText,
    parentSessionId: optionalText,
    principal: optionalText,
  })
  .meta({ id: "SessionSummary" });
