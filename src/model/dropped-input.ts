// Ollama leaves out what does not fit in its context, and says nothing. It does report how many tokens the model was
// given, cached ones included, and that is held against the fewest that the request can have made.
import { ModelError } from "./errors.js";
import type { ModelMessage, ModelRequest } from "./port.js";

/** Words, numbers and runs of punctuation. Tokenizers split text at least this finely, with few exceptions. */
const PIECE = /[^\s\p{L}\p{M}\p{N}]?[\p{L}\p{M}]+|\p{N}{1,3}|[^\s\p{L}\p{M}\p{N}]+/gu;
const TOKENS_PER_PIECE = 0.9;

/** What was counted for a request, kept under its last message. */
interface Counted {
  tokens: number;
  /** What else must be the same for a later request to extend it. */
  first: ModelMessage | undefined;
  setting: string;
}

const counted = new WeakMap<ModelMessage, Counted>();

/** Throws an overflow if the model cannot have been given all of the request. */
export function checkNothingDropped(request: ModelRequest, model: string, tokens: number): void {
  const { system, tools, messages } = request;
  const [first, last] = [messages[0], messages.at(-1)];
  const setting = JSON.stringify([model, system, tools.map(({ name }) => name)]);
  // Templates place the tools and earlier reasoning by the last user message, so only like requests are compared.
  const from = last?.role === "user" ? 0 : messages.findLastIndex(({ role }) => role === "user");
  const at = messages.findLastIndex((message, index) => {
    const earlier = index >= from && message.role === last?.role ? counted.get(message) : undefined;
    return earlier?.setting === setting && earlier.first === first;
  });
  const known = counted.get(messages[at] as ModelMessage)?.tokens ?? fewestTokens(system.stable + system.state);
  // Some templates leave out the words that come with a call.
  const added = messages.slice(at + 1).filter((message) => message.role !== "assistant" || message.calls.length === 0);
  const fewest = added.reduce((sum, { text }) => sum + fewestTokens(text), known);
  if (tokens < fewest) {
    throw new ModelError(
      "overflow",
      `Ollama gave the model ${tokens} tokens of a request that has at least ${fewest}, and dropped the rest. Start Ollama with a larger OLLAMA_CONTEXT_LENGTH, such as 32768.`,
    );
  }
  if (last) counted.set(last, { tokens, first, setting });
}

function fewestTokens(text: string): number {
  return Math.floor((text.match(PIECE)?.length ?? 0) * TOKENS_PER_PIECE);
}
