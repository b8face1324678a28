import { head } from "../../base/text.js";
import { ModelError } from "../../model/errors.js";
import { HISTORY_FOLDER, planSummary, summaryRequest } from "../../prompt/summary.js";
import type { Entry } from "../../session/records.js";
import { fileChange } from "../../tools/files/open-files.js";
import { encodeText } from "../../tools/files/text-file.js";
import { fileEntries } from "../calls/results.js";
import type { Turn } from "../turn.js";
import { callModel } from "./model-call.js";

const SMALLEST_PART_CHARS = 1_000;
/** The lengths that are asked for in turn, until a summary arrives whole. */
const SUMMARY_WORDS = [600, 200, 60];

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
      summary = await extended(turn, summary, part);
      rest = rest.slice(part.length);
    } catch (error) {
      const tooLarge = error instanceof ModelError && error.fault === "overflow";
      if (!tooLarge || part.length <= SMALLEST_PART_CHARS) throw error;
      partChars = Math.ceil(part.length / 2);
    }
  }
  // A detail that the summary lacks can then be looked up, without calling a tool for it again.
  const path = `${HISTORY_FOLDER}/${String(plan.covers).padStart(6, "0")}.jsonl`;
  turn.journal.record(fileEntries(turn, [fileChange(path, encodeText(plan.transcript))]));
  return { type: "summary", covers: plan.covers, text: summary ?? "" };
}

/** A summary that is cut off has lost its end, which is the most recent work. */
async function extended(turn: Turn, summary: string | undefined, part: string): Promise<string> {
  for (const words of SUMMARY_WORDS) {
    const { text, cut } = await callModel(turn, "summary", summaryRequest(summary, part, words));
    if (!cut && text.trim() !== "") return text;
  }
  throw new ModelError(
    "transient",
    "The model's summaries of the conversation were empty or cut off. Raise ARCHMAX_MAX_TOKENS if it is set, and send the message again.",
  );
}
