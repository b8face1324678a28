import { ModelError } from "../model/errors.js";
import { planSummary, summaryRequest } from "../prompt/summary.js";
import type { Entry } from "../session/records.js";
import { head } from "../text.js";
import { callModel } from "./model-call.js";
import type { Turn } from "./turn.js";

const SMALLEST_PART_CHARS = 1_000;

/**
 * Summarises the older messages after `overflow`, which it throws again if there are none left. The window's size is
 * not known, so the transcript is fed in parts that are halved until the provider takes them.
 */
export async function summarise(turn: Turn, overflow: ModelError): Promise<Entry> {
  const plan = planSummary(turn.session);
  if (!plan) throw overflow;
  let summary = turn.session.summary?.text;
  let rest = plan.transcript;
  let partChars = rest.length;
  while (rest !== "") {
    const part = head(rest, partChars);
    try {
      const { text } = await callModel(turn, "summary", summaryRequest(summary, part));
      if (text.trim() === "")
        throw new ModelError("transient", "The model gave an empty summary. Send the message again.");
      summary = text;
      rest = rest.slice(part.length);
    } catch (error) {
      const tooLarge = error instanceof ModelError && error.fault === "overflow";
      if (!tooLarge || part.length <= SMALLEST_PART_CHARS) throw error;
      partChars = Math.ceil(part.length / 2);
    }
  }
  return { type: "summary", covers: plan.covers, text: summary ?? "" };
}
