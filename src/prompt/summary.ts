import type { ModelRequest } from "../model/port.js";
import type { Message, Session } from "../session/session.js";
import { SUMMARY_PROMPT } from "./platform.js";

/** Where what was summarised can still be read. */
export const HISTORY_FOLDER = "conversation_history";

/** The share of an overflowing transcript that is kept word for word. */
const KEPT_SHARE = 0.25;

/**
 * What to summarise after an overflow: the older messages, cut where no call is parted from its answer. When the
 * last exchange alone is too large to keep, it goes in too, but a person's unanswered message only once nothing
 * older is left. Nothing when all has been summarised already.
 */
export function planSummary({ agent, summary }: Session): { covers: number; transcript: string } | undefined {
  const from = summary?.covers ?? 0;
  const messages = agent.messages.slice(from);
  if (messages.length === 0) return undefined;
  const lines = messages.map(transcriptLine);
  let room = KEPT_SHARE * lines.reduce((total, line) => total + line.length, 0);
  const latest = messages.findLastIndex(({ role }) => role !== "runtime");
  let cut = latest > 0 && messages[latest]?.role === "user" ? latest : messages.length;
  for (let index = messages.length - 1; index > 0; index--) {
    room -= lines[index]?.length ?? 0;
    if (room < 0) break;
    const role = messages[index]?.role;
    if (role === "user" || role === "assistant") cut = index;
  }
  return { covers: from + cut, transcript: lines.slice(0, cut).join("\n") };
}

export function summaryRequest(soFar: string | undefined, part: string, words: number): Omit<ModelRequest, "asker"> {
  const text = `${soFar === undefined ? "" : `Summary so far:\n${soFar}\n\n`}Transcript:\n${part}`;
  const system = { stable: SUMMARY_PROMPT, state: `Use at most ${words} words.` };
  return { system, messages: [{ role: "user", text }], tools: [] };
}

/** JSON, so that nobody's text can pose as another speaker's line. */
function transcriptLine(message: Message): string {
  const { role, text } = message;
  if (message.role === "user") return JSON.stringify({ role, text, files: message.files?.map(({ path }) => path) });
  if (message.role !== "assistant") return JSON.stringify({ role, text });
  return JSON.stringify({ role, text, calls: message.calls.map(({ name, args }) => ({ name, args })) });
}
