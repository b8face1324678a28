// A conversation in the order of turns that the strictest chat templates accept.
import type { ModelMessage } from "./port.js";
import { oncePerObject } from "./portable-request.js";
import { wireName } from "./tool-aliases.js";

type Said<Role> = Extract<ModelMessage, { role: Role }>;

/** Mistral's template refuses a user message straight after a tool's. */
export const BEFORE_FILES: ModelMessage = { role: "assistant", text: "I will look at the files.", calls: [] };

/**
 * Never has two user messages in a row, nor a file in a tool's answer: those follow the answers, in a user message.
 * With `oneCall`, a message with several calls becomes one exchange for each. The same input gives the same objects.
 */
export function strictTurns(messages: readonly ModelMessage[], oneCall: boolean): ModelMessage[] {
  const turns: ModelMessage[] = [];
  let asking: Said<"assistant"> | undefined;
  let returned: Said<"user"> | undefined;
  for (const [index, message] of messages.entries()) {
    const last = turns.at(-1);
    if (message.role === "user" && last?.role === "user") turns[turns.length - 1] = joined(last, message);
    else if (message.role === "assistant" && oneCall && message.calls.length > 1) asking = message;
    else if (message.role !== "tool") turns.push(message);
    else {
      const alone = asking && callsAlone(asking).get(message.id);
      if (alone) turns.push(alone);
      turns.push(message);
      if (message.files?.length) returned = returned ? joined(returned, filesOf(message)) : filesOf(message);
      if (messages[index + 1]?.role === "tool") continue;
      if (returned) turns.push(BEFORE_FILES, returned);
      asking = returned = undefined;
    }
  }
  return turns;
}

const joins = oncePerObject((_first: Said<"user">) => new WeakMap<object, Said<"user">>());

function joined(first: Said<"user">, second: Said<"user">): Said<"user"> {
  const message = joins(first).get(second) ?? {
    role: "user",
    text: `${first.text}\n\n${second.text}`,
    files: [...(first.files ?? []), ...(second.files ?? [])],
  };
  joins(first).set(second, message);
  return message;
}

/** Introduces files that have to be sent in a user message. */
export function returnedBy(tool: string): string {
  return `What follows was returned by the tool ${tool}. It is not a message from the person.`;
}

const filesOf = oncePerObject(
  ({ tool, files }: Said<"tool">): Said<"user"> => ({
    role: "user",
    text: returnedBy(wireName(tool)),
    files,
  }),
);

/** By call id. The text and the reasoning stay with the first. */
const callsAlone = oncePerObject(
  (message: Said<"assistant">) =>
    new Map<string, ModelMessage>(
      message.calls.map((call, index) => [
        call.id,
        index === 0 ? { ...message, calls: [call] } : { role: "assistant", text: "", calls: [call] },
      ]),
    ),
);
