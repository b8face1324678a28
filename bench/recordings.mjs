// Reads recorded conversations: a JSON array of { task_id, trial, traj }, where traj holds OpenAI chat messages.
import { readFileSync } from "node:fs";

/**
 * @typedef {{ id: string, name: string, arguments: string, result: string }} Call
 * @typedef {{ text: string, calls: Call[], added?: true }} Answer
 * @typedef {{ message: string, answers: Answer[] }} Turn  Its last answer, and only that, has no calls.
 * @typedef {{ id: string, turns: Turn[] }} Conversation  Its first message starts with `[id] `.
 * @typedef {{ name: string, description: string, parameters: object, readOnly: boolean }} Tool
 * @typedef {{ system: string, tools: Tool[], conversations: Conversation[] }} Script
 */

const CLOSING = "The recording ends here.";
/** Recordings do not say which tools only read. These are the names that τ-bench gives to those that do. */
const READS = /^(get_|list_|search_|find_|calculate$|think$)/;

/** The model server knows a conversation by this tag, since two may open with the same words. */
export const tagged = (id, message) => `[${id}] ${message}`;

/**
 * A last message that nobody answered is dropped. A recording that stops at a tool's result gets a closing answer,
 * marked `added`. Call ids stay as recorded, repeats included.
 * @returns {Script}
 */
export function loadRecordings(path) {
  const recordings = JSON.parse(readFileSync(path, "utf8").replace(/^\uFEFF/, ""));
  if (!Array.isArray(recordings) || recordings.length === 0 || !recordings.every((one) => Array.isArray(one?.traj))) {
    throw new Error(`${path} must hold an array of { task_id, trial, traj }, where traj is a list of chat messages.`);
  }
  const conversations = recordings.map(conversationOf);
  const system = recordings[0].traj.find(({ role }) => role === "system")?.content ?? "";
  return { system, tools: toolsOf(conversations), conversations };
}

export const answersOf = (conversation) => conversation.turns.flatMap((turn) => turn.answers);
export const callsOf = (conversation) => answersOf(conversation).flatMap((answer) => answer.calls);

function conversationOf({ task_id, trial, traj }) {
  const id = `task-${task_id}-trial-${trial}`;
  const turns = [];
  let unanswered = [];
  for (const { role, content, tool_calls } of traj) {
    if (role === "user") {
      turns.push({ message: turns.length === 0 ? tagged(id, content) : content, answers: [] });
    } else if (role === "assistant") {
      const calls = (tool_calls ?? []).map((call) => ({ id: call.id, ...call.function, result: "" }));
      turns.at(-1).answers.push({ text: content ?? "", calls });
      unanswered = [...calls];
    } else if (role === "tool") {
      unanswered.shift().result = content ?? "";
    }
  }
  if (turns.at(-1).answers.length === 0) turns.pop();
  const { answers } = turns.at(-1);
  if (answers.at(-1).calls.length > 0) answers.push({ text: CLOSING, calls: [], added: true });
  return { id, turns };
}

/** Recordings hold no schemas, so each tool gets one that admits every call made of it. */
function toolsOf(conversations) {
  const properties = new Map();
  for (const call of conversations.flatMap(callsOf)) {
    const known = properties.get(call.name) ?? {};
    for (const [name, value] of Object.entries(JSON.parse(call.arguments))) {
      const schema = Array.isArray(value) ? { type: "array", items: {} } : { type: typeof value };
      known[name] = name in known && known[name].type !== schema.type ? {} : schema;
    }
    properties.set(call.name, known);
  }
  return Array.from(properties, ([name, known]) => ({
    name,
    description: name.replaceAll("_", " "),
    parameters: { type: "object", properties: known },
    readOnly: READS.test(name),
  }));
}
