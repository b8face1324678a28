// A provider's package turns the whole conversation into JSON for each request. So it is given a short reference in
// place of each long text and each file, and their bytes, which are made once, go in as the request is posted.
import { randomBytes } from "node:crypto";
import type {
  LanguageModelV3CallOptions,
  LanguageModelV3Message,
  LanguageModelV3ToolResultOutput,
} from "@ai-sdk/provider";
import { ModelError } from "../errors.js";
import { oncePerObject } from "../portable-request.js";
import type { AiSdkLanguageModel } from "./language-model.js";

const LONG_CHARS = 128;

/** Nobody outside this process sees it, so no text can pose as a reference. */
const MARK = randomBytes(12).toString("hex");
/** The line break in a reference shows that the package has escaped it just once, as the bytes are. */
const REFERENCE = new RegExp(`${MARK}(?:\\\\n(\\d+);)?`, "g");

type Part =
  | Exclude<LanguageModelV3Message["content"], string>[number]
  | Extract<LanguageModelV3ToolResultOutput, { type: "content" }>["value"][number];

interface SetAside {
  number: string;
  /** As they stand inside a JSON string, one character a byte. */
  bytes: string;
}

/** A call's signal is all that a package hands on from its options to `fetch`. */
const textsByCall = new WeakMap<AbortSignal, Map<string, string>>();
let count = 0;

/** The same model, for a package whose `fetch` sends `wholeBody`. Each call must have a signal of its own. */
export function withLongTextsAside(model: AiSdkLanguageModel): AiSdkLanguageModel {
  const { specificationVersion, provider, modelId } = model;
  return {
    specificationVersion,
    provider,
    modelId,
    doStream(options: LanguageModelV3CallOptions & { abortSignal: AbortSignal }) {
      const texts = new Map<string, string>();
      textsByCall.set(options.abortSignal, texts);
      const prompt = options.prompt.map((message) => {
        // What the model said is left, since a package may trim it.
        if (message.role === "assistant") return message;
        const { short, aside } = shortened(message);
        for (const { number, bytes } of aside) texts.set(number, bytes);
        return short;
      });
      return model.doStream({ ...options, prompt } as never);
    },
  };
}

/** A package's request, with its texts in place of their references. */
export function wholeBody({ body, signal }: RequestInit): Buffer {
  const texts = signal ? textsByCall.get(signal) : undefined;
  const whole = bytesOf(String(body)).replace(REFERENCE, (_, number) => {
    const text = texts?.get(number);
    if (text !== undefined) return text;
    throw new ModelError("refused", "The provider's package has altered a message. Install an earlier version of it.");
  });
  return Buffer.from(whole, "latin1");
}

const shortened = oncePerObject((message: Exclude<LanguageModelV3Message, { role: "assistant" }>) => {
  const aside: SetAside[] = [];
  function referToBytes(bytes: string): string {
    const number = String(++count);
    aside.push({ number, bytes });
    return `${MARK}\n${number};`;
  }
  const referTo = (text: string): string =>
    text.length < LONG_CHARS ? text : referToBytes(bytesOf(JSON.stringify(text).slice(1, -1)));

  function shortPart(part: Part): object {
    if (part.type === "text") return { ...part, text: referTo(part.text) };
    // Base64 needs no escaping.
    if ("data" in part && typeof part.data === "string") return { ...part, data: referToBytes(part.data) };
    if (part.type !== "tool-result") return part;
    const { output } = part;
    if (output.type === "text") return { ...part, output: { ...output, value: referTo(output.value) } };
    return output.type === "content" ? { ...part, output: { ...output, value: output.value.map(shortPart) } } : part;
  }

  const content = message.role === "system" ? referTo(message.content) : message.content.map(shortPart);
  return { aside, short: { ...message, content } };
});

function bytesOf(text: string): string {
  return Buffer.from(text).toString("latin1");
}
