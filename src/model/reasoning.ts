// A provider signs a model's reasoning over all that came before it, and refuses it under anything else.
import { createHash } from "node:crypto";
import { isObject } from "../base/json.js";
import { ModelError } from "./errors.js";
import { type JsonObject, objectIn } from "./json.js";
import type { ModelAnswer, ModelMessage, Opaque } from "./port.js";
import { oncePerObject } from "./portable-request.js";

/** A request, in the order in which a provider reads it. */
export interface Prefix {
  model: string;
  /** All that precedes the messages. Each part is JSON, and is read once for each object. */
  opening: readonly object[];
  messages: readonly ModelMessage[];
  /** By index, the JSON that is put before a message. */
  inserted?: ReadonlyMap<number, unknown>;
}

/** Which signed reasoning is sent: what was made under this very prefix, or what a refusal has asked for. */
type Choice = "sound" | "none" | "all";

type Assistant = Extract<ModelMessage, { role: "assistant" }>;

const wantsReasoning = /expected `?(redacted_)?thinking|must start with a thinking|missing a thought_?signature/i;
const refusesReasoning = /signature|bound to a different|thinking.{0,40}block|encrypted.content|reasoning.{0,20}item/i;

/**
 * Asks with the messages less their stale signed reasoning. The answer is stamped with a hash of its prefix, which is
 * all that a later request needs in order to tell, whatever changed: the workflow, the tools, the model or a summary.
 */
export async function askWithSoundReasoning(
  prefix: Prefix,
  ask: (messages: readonly ModelMessage[]) => Promise<ModelAnswer>,
): Promise<ModelAnswer> {
  const holdsSigned = prefix.messages.some(isSigned);

  async function askWith(choice: Choice): Promise<ModelAnswer> {
    const chosen = holdsSigned ? follow(prefix, choice) : undefined;
    const answer = await ask(chosen?.messages ?? prefix.messages);
    if (choice !== "none" && !hasSignature(answer)) return answer;
    const { hash } = chosen ?? follow(prefix, choice);
    return { ...answer, opaque: { ...answer.opaque, prefix: hash, ...(choice === "none" && { afresh: true }) } };
  }

  try {
    return await askWith("sound");
  } catch (error) {
    if (!holdsSigned || !(error instanceof ModelError) || error.fault !== "refused") throw error;
    // The provider has the last word. It may know of a change that we cannot see, such as another account's key.
    const other = wantsReasoning.test(error.message) ? "all" : refusesReasoning.test(error.message) && "none";
    if (!other || follow(prefix, other).hash === follow(prefix, "sound").hash) throw error;
    return askWith(other);
  }
}

/** The messages to send, and the hash of the whole. An answer marked `afresh` was made with no earlier reasoning. */
function follow({ model, opening, messages, inserted }: Prefix, choice: Choice) {
  const start = messages.findLastIndex((message) => message.role === "assistant" && message.opaque?.afresh);
  let hash = digest([model, ...opening.map((part) => digestOf(part))]);
  const insert = (index: number): void => {
    if (inserted?.has(index)) hash = digest([hash, inserted.get(index)]);
  };
  const chosen = messages.map((message, index) => {
    insert(index);
    const isKept = ({ opaque }: Assistant): boolean =>
      choice === "all" || (choice === "sound" && index >= start && opaque?.prefix === hash);
    const sent = isSigned(message) && !isKept(message) ? unsigned(message) : message;
    hash = extended(hash, sent);
    return sent;
  });
  insert(messages.length);
  return { messages: chosen, hash };
}

function digest(value: unknown): string {
  return createHash("sha256").update(JSON.stringify(value)).digest("base64url").slice(0, 12);
}

const digestOf = oncePerObject((part: object) => digest(part));

const links = new WeakMap<ModelMessage, { before: string; after: string }>();

/** Remembered, so that a step hashes only its new messages. */
function extended(before: string, message: ModelMessage): string {
  const known = links.get(message);
  if (known?.before === before) return known.after;
  const calls = message.role === "assistant" && message.calls.map(({ id, name, args }) => [id, name, args]);
  const files = "files" in message ? message.files : undefined;
  const after = digest([before, message.role, message.text, calls, files, isSigned(message)]);
  links.set(message, { before, after });
  return after;
}

function isSigned(message: ModelMessage): message is Assistant {
  return message.role === "assistant" && hasSignature(message);
}

const hasSignature = oncePerObject(
  ({ opaque, calls }: Pick<ModelAnswer, "opaque"> & { calls: readonly { opaque?: Opaque }[] }): boolean =>
    [opaque, ...calls.map((call) => call.opaque)].some(
      (kept) => kept && JSON.stringify(withoutSignatures(kept)) !== JSON.stringify(kept),
    ),
);

const unsigned = oncePerObject(
  (message: Assistant): Assistant => ({
    ...message,
    opaque: message.opaque && withoutSignatures(message.opaque),
    calls: message.calls.map((call) => (call.opaque ? { ...call, opaque: withoutSignatures(call.opaque) } : call)),
  }),
);

const SIGNED_CHAT_FIELDS = new Set(["reasoning_details", "thinking_blocks", "reasoning_opaque", "encrypted_content"]);
/** Gemini refuses a call with no signature, and documents this one for a call whose own cannot be sent. */
const NO_THOUGHT_SIGNATURE = "skip_thought_signature_validator";

/** Plain reasoning stays: some providers refuse a call that comes without it. */
function withoutSignatures(opaque: Opaque): Opaque {
  const { aiSdk, chat } = opaque;
  if (isObject(chat)) return { ...opaque, chat: withoutChatSignatures(chat) };
  if (!isObject(aiSdk)) return opaque;
  const parts = Array.isArray(aiSdk.reasoning) ? aiSdk.reasoning : undefined;
  const reasoning = parts?.filter((part) => objectIn(part).type === "reasoning" && !objectIn(part).providerOptions);
  return { ...opaque, aiSdk: { ...aiSdk, reasoning, metadata: undefined } };
}

function withoutChatSignatures(fields: JsonObject): JsonObject {
  const kept = Object.entries(fields).filter(([name]) => !SIGNED_CHAT_FIELDS.has(name));
  return Object.fromEntries(
    kept.map(([name, value]) => {
      if (/^thought_?signature$/i.test(name)) return [name, NO_THOUGHT_SIGNATURE];
      return [name, isObject(value) ? withoutChatSignatures(value) : value];
    }),
  );
}
