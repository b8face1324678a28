// The conversations in a file, one at a time.

import { isObject } from "../base/json.js";
import { limits } from "../base/limits.js";
import type { HistoryMessage } from "../session/history.js";
import { LIST_END, LIST_START, lineIn, type Piece, readPieces, TranscriptError } from "./json-pieces.js";
import { isMessage, type RecordedCall, readMessage } from "./messages.js";

export interface Conversation {
  /** As it stands in the file: a list of messages, or the object that holds one. */
  record: unknown;
  line: number;
  messages: HistoryMessage[];
  calls: PlacedCall[];
}

export interface PlacedCall extends RecordedCall {
  /** The index of its message in the recording. */
  message: number;
  /** How many of `messages` had been written once it was made. */
  known: number;
  /** What the user said last before it. */
  prompt?: string;
  /** The recorded answer, if there is one. */
  result?: { text: string; isError: boolean };
}

/** A recorded message, and where it is. */
interface Located {
  value: unknown;
  piece: Piece;
  path: (string | number)[];
}

const FORM = "A conversation is a list of OpenAI or Anthropic messages, bare or under 'messages' or 'traj'";

export async function* readConversations(file: string): AsyncGenerator<Conversation> {
  /** Messages that stand on their own, in a top-level list or on lines, and so make one conversation. */
  let loose: Piece[] = [];
  let looseChars = 0;
  let previous: unknown;
  async function* gathered(): AsyncGenerator<Conversation> {
    const [first] = loose;
    const located = loose.map((piece) => ({ value: piece.value, piece, path: [] }));
    const record = loose.map(({ value }) => value);
    [loose, looseChars] = [[], 0];
    if (first) yield await conversationOf(file, record, first.line, located);
  }

  for await (const piece of readPieces(file)) {
    if (typeof piece === "string") {
      yield* gathered();
      // An empty conversation keeps its index.
      if (piece === LIST_END && previous === LIST_START) yield { record: [], line: 1, messages: [], calls: [] };
    } else if (keyOfMessages(piece.value) === undefined && (loose.length > 0 || isMessage(piece.value))) {
      loose.push(piece);
      looseChars += piece.text.length;
      if (looseChars > limits.conversationChars) {
        const problem = `This conversation is longer than ${limits.conversationChars} characters. Split it.`;
        throw new TranscriptError(file, loose[0]?.line, problem);
      }
    } else {
      yield* gathered();
      yield await conversationOf(file, piece.value, piece.line, await messagesIn(file, piece));
    }
    previous = piece;
  }
  yield* gathered();
}

function keyOfMessages(value: unknown): string | undefined {
  const keys = ["messages", "traj"].filter((key) => isObject(value) && key in value);
  return keys.find((key) => isObject(value) && Array.isArray(value[key])) ?? keys[0];
}

async function messagesIn(file: string, piece: Piece): Promise<Located[]> {
  const key = keyOfMessages(piece.value);
  const path = key === undefined ? [] : [key];
  const list = key === undefined ? piece.value : Reflect.get(Object(piece.value), key);
  if (Array.isArray(list)) return list.map((value, index) => ({ value, piece, path: [...path, index] }));
  const problem = key === undefined ? "This is neither a conversation nor a message" : `'${key}' is not a list`;
  throw new TranscriptError(file, await lineIn(piece, path), `${problem}. ${FORM}.`);
}

async function conversationOf(file: string, record: unknown, line: number, located: Located[]): Promise<Conversation> {
  const messages: HistoryMessage[] = [];
  const calls: PlacedCall[] = [];
  /** By id, or else by tool. Recordings do use an id again, so an answer goes to the latest message's call. */
  const unanswered = new Map<string | undefined, PlacedCall[]>();
  let prompt: string | undefined;

  for (const [index, { value, piece, path }] of located.entries()) {
    const read = readMessage(value);
    if (!Array.isArray(read)) {
      const { path: inner = [], message } = read.issues[0] ?? {};
      const field = inner.length > 0 ? `, at '${inner.join(".")}'` : "";
      const at = await lineIn(piece, [...path, ...(inner as Located["path"])]);
      throw new TranscriptError(file, at, `Message ${index} cannot be read${field}. ${message}. ${FORM}.`);
    }
    for (const { isError = false, ...message } of read) {
      messages.push(message);
      if (message.role === "user") prompt = message.text;
      for (const made of message.toolCalls ?? []) {
        const call = { ...made, message: index, known: messages.length, prompt };
        const waiting = unanswered.get(call.id ?? call.name);
        if (waiting?.[0]?.message === index) waiting.push(call);
        else unanswered.set(call.id ?? call.name, [call]);
        calls.push(call);
      }
      const answered = message.role === "tool" && unanswered.get(message.id ?? message.tool)?.shift();
      if (!answered) continue;
      answered.result = { text: message.text, isError };
      message.tool = answered.name;
    }
  }
  return { record, line, messages, calls };
}
