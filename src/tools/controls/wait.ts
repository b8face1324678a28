import * as z from "zod/mini";
import { parseDuration, parseInstant } from "../../spec/duration.js";
import { defineTool } from "../define-tool.js";
import type { SessionToolContext } from "../session-context.js";

export const wait = defineTool<SessionToolContext>()({
  name: "archmax_wait",
  description:
    "Pause in this state until a reply or event arrives. until: when to wake (30m, 2h, 1d or an ISO instant). message: said to the person.",
  input: z.object({ reason: z.string(), until: z.optional(z.string()), message: z.optional(z.string()) }),
  run({ reason, until, message }, context) {
    const { state, session } = context;
    const resumeAt = until?.trim() ? instantOf(until.trim(), context.now()) : undefined;
    const { maxParks } = state.budget;
    if (maxParks !== undefined && session.visit.parks >= maxParks) {
      context.failState(`agent state '${state.slug}' spent its budget.maxParks of ${maxParks} waits`);
    }
    context.decide({ type: "wait", reason, resumeAt, ...(message?.trim() && { message }) });
    return resumeAt ? `Waiting until ${resumeAt}.` : "Waiting.";
  },
});

function instantOf(until: string, now: number): string {
  const duration = parseDuration(until);
  const date = new Date(duration === undefined ? (parseInstant(until) ?? Number.NaN) : now + duration);
  if (Number.isNaN(date.getTime())) {
    throw new Error(`until '${until}' is neither a duration such as 30m, 2h or 1d, nor an ISO instant with an offset.`);
  }
  return date.toISOString();
}
