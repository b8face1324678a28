// A thread in the form that every provider accepts.
import type { ModelFile, ModelMessage } from "../model/port.js";
import type { Brief } from "../session/session.js";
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
/** By the message that it rides on or stands before, the last note that was put there. */
const placed = new WeakMap<ModelMessage, { note: string; message: ModelMessage }>();

export interface Transcript {
  messages: ModelMessage[];
  /** Each brief, with the index of the first answer made under it. */
  told: { from: number; brief: Brief }[];
  /** By index, what a tool's answer said when the agent first read it. */
  standIns: Map<number, { text: string; final: string }>;
}

/** `next` is the brief of the answer to be asked for. `newsOf` gives what a brief adds to the conversation. */
export function agentTranscript(
  { agent, summary, briefs }: Session,
  next: Brief,
  newsOf: (brief: Brief, earlier?: Brief) => string,
): Transcript {
  const writer = new Writer(summary ? [once(summary, () => summaryMessage(summary.text))] : []);
  const told: Transcript["told"] = [];
  function beginAnswer(brief: Brief | undefined): void {
    writer.leaveRoomForAnswer();
    const earlier = told.at(-1)?.brief;
    if (!brief || brief === earlier) return;
    writer.addNews(newsOf(brief, earlier));
    told.push({ from: writer.messages.length, brief });
  }

  let current = 0;
  for (let index = summary?.covers ?? 0; index < agent.messages.length; index++) {
    const message = agent.messages[index] as Message;
    if (message.role === "assistant" && !message.aside) {
      while ((briefs[current + 1]?.from ?? Number.POSITIVE_INFINITY) <= index) current++;
      beginAnswer(briefs[current]);
    }
    writer.add(message);
  }
  beginAnswer(next);
  return { messages: writer.messages, told, standIns: writer.standIns };
}

export function graderMessages(session: Session, task: () => string): ModelMessage[] {
  const grader = activeThread(session);
  const writer = new Writer([once(grader, () => ({ role: "user", text: task() }))], () => historyJson(session));
  for (const message of grader.messages) writer.add(message);
  writer.leaveRoomForAnswer();
  return writer.messages;
}

/** Leaves each stand-in that the agent has read as it was, and gives the final answer where the wait ended. */
export function uneditedTexts({ messages, told, standIns }: Transcript): Map<number, string> {
  const texts = new Map<number, string>();
  for (const [index, { text, final }] of standIns) {
    texts.set(index, defuse(text) + messages[index]?.text.slice(final.length));
  }
  for (const { from, brief } of told) {
    const answers = brief.late?.map(({ tool, text }) => `${tool}: ${text}`).join("\n");
    if (answers === undefined || !standIns.size) continue;
    const before = texts.get(from - 1) ?? messages[from - 1]?.text;
    texts.set(from - 1, `${before}\n\n${asNote(`The final answers, in place of those above:\n${answers}`)}`);
  }
  return texts;
}

class Writer {
  readonly messages: ModelMessage[];
  readonly standIns: Transcript["standIns"] = new Map();
  readonly #history: () => string;
  #previous: Message | undefined;

  constructor(opening: ModelMessage[], history = () => "") {
    this.messages = opening;
    this.#history = history;
  }

  add(message: Message): void {
    const { messages } = this;
    const previous = this.#previous;
    this.#previous = message;
    if ("aside" in message && message.aside) return;
    const followsTool = messages.at(-1)?.role === "tool";
    if (followsTool && message.role === "runtime") {
      this.#ride(message.text);
      return;
    }
    if (followsTool && message.role === "user") {
      messages.push(
        previous?.role === "assistant" ? once(previous, () => ({ ...BRIDGE, text: previous.text })) : BRIDGE,
      );
    }
    const written = rendered.get(message) ?? once(message, () => renderOne(message, this.#history));
    if (message.role === "tool" && message.standIn !== undefined) {
      this.standIns.set(messages.length, { text: message.standIn, final: written.text });
    }
    messages.push(written);
  }

  leaveRoomForAnswer(): void {
    if (this.messages.at(-1)?.role === "assistant") this.messages.push(CONTINUE);
  }

  /** It goes before the last message, so that the model answers that and not the time of day. */
  addNews(news: string): void {
    const last = this.messages.at(-1);
    if (news === "" || !last) return;
    if (last.role === "tool") this.#ride(news);
    else
      this.messages.splice(
        -1,
        0,
        place(last, news, () => ({ role: "user", text: asNote(news) })),
      );
  }

  /** A note rides on a tool's answer, which no answer has followed yet, and so needs no made-up assistant message. */
  #ride(note: string): void {
    const last = this.messages.pop() as ModelMessage;
    this.messages.push(place(last, note, () => ({ ...last, text: `${last.text}\n\n${asNote(note)}` })));
  }
}

function place(beside: ModelMessage, note: string, make: () => ModelMessage): ModelMessage {
  const known = placed.get(beside);
  if (known?.note === note) return known.message;
  const message = make();
  placed.set(beside, { note, message });
  return message;
}

function summaryMessage(summary: string): ModelMessage {
  const preface = `[opening] Earlier messages no longer fit, and are kept in ${HISTORY_FOLDER}/.`;
  return { role: "user", text: asNote(`${preface} A model summarised them as follows.\n\n${summary}`) };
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
  const untagged = text.includes("<") ? text.replace(FORGED_TAG, "&lt;") : text;
  return text.includes("[") ? untagged.replace(FORGED_LABEL, "\\") : untagged;
}
