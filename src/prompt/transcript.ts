// A thread in the form that every provider accepts.
import type { ModelFile, ModelMessage } from "../model/port.js";
import { activeThread, type Message, type Session } from "../session/session.js";
import { historyJson } from "../session/views.js";
import { NOTE_TAG } from "./platform.js";
import { HISTORY_FOLDER } from "./summary.js";

const FORGED_TAG = new RegExp(`<(?=[\\s/]{0,8}${NOTE_TAG})`, "gi");
const FORGED_LABEL = /^(?=[ \t]{0,8}\[(?:decision|event|error|grader|code|sub-workflow|opening|reminder|hook)\])/gim;

/** Some providers refuse an empty assistant message, and some a person's message straight after a tool's. */
const SILENCE = "(no reply)";
const BRIDGE: ModelMessage = { role: "assistant", text: SILENCE, calls: [] };
const CONTINUE: ModelMessage = { role: "user", text: asNote("[reminder] Carry on from here.") };

/** Keeps the objects the same from one request to the next, so that a model serialises each only once. */
const rendered = new WeakMap<object, ModelMessage>();

export function agentMessages({ agent, summary }: Session): ModelMessage[] {
  if (!summary) return render([], agent.messages, 0);
  const opening = once(summary, () => ({
    role: "user",
    text: asNote(
      `[opening] Earlier messages no longer fit, and are kept in ${HISTORY_FOLDER}/. A model summarised them as follows.\n\n${summary.text}`,
    ),
  }));
  return render([opening], agent.messages, summary.covers);
}

export function graderMessages(session: Session, task: string): ModelMessage[] {
  const grader = activeThread(session);
  return render([once(grader, () => ({ role: "user", text: task }))], grader.messages, 0, () => historyJson(session));
}

function render(request: ModelMessage[], messages: Message[], from: number, history = () => ""): ModelMessage[] {
  for (const message of from > 0 ? messages.slice(from) : messages) {
    const last = request.at(-1);
    if (last?.role === "tool" && message.role === "runtime") {
      // A note rides on the tool's answer, which no request has held yet, and so needs no made-up assistant message.
      request[request.length - 1] = once(message, () => ({ ...last, text: `${last.text}\n\n${asNote(message.text)}` }));
      continue;
    }
    if (last?.role === "tool" && message.role === "user") request.push(BRIDGE);
    request.push(rendered.get(message) ?? once(message, () => renderOne(message, history)));
  }
  if (request.at(-1)?.role === "assistant") request.push(CONTINUE);
  return request;
}

function renderOne(message: Message, history: () => string): ModelMessage {
  switch (message.role) {
    case "user":
      return fromPerson(message);
    case "runtime":
      return { role: "user", text: asNote(message.text) };
    case "tool":
      return { ...message, text: defuse(message.text ?? history()) };
    case "assistant":
      return message.calls.length === 0 && message.text.trim() === "" ? { ...message, text: SILENCE } : message;
  }
}

/** The agent is told where each file is, and shown those that it can see. */
function fromPerson({ text, files }: Extract<Message, { role: "user" }>): ModelMessage {
  if (!files) return { role: "user", text: defuse(text) };
  const listed = `${text}\n\n[Attached: ${files.map(({ path }) => path).join(", ")}]`.trimStart();
  return { role: "user", text: defuse(listed), files: files.filter((file): file is ModelFile => !!file.mediaType) };
}

function once(key: object, make: () => ModelMessage): ModelMessage {
  const message = rendered.get(key) ?? make();
  rendered.set(key, message);
  return message;
}

/** A note quotes reasons and comments, so everything after its own label is someone else's text too. */
function asNote(text: string): string {
  return `<${NOTE_TAG}>${text[0]}${defuse(text.slice(1))}</${NOTE_TAG}>`;
}

/** Escapes whatever would make a person's or a tool's text look like a note. */
export function defuse(text: string): string {
  return text.replace(FORGED_TAG, "&lt;").replace(FORGED_LABEL, "\\");
}
