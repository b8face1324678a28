import { createParser, type EventSourceMessage } from "eventsource-parser";
import { isObject } from "../../base/json.js";
import { checkNothingDropped } from "../dropped-input.js";
import { ModelError } from "../errors.js";
import { type JsonObject, objectIn, parseJson, textIn } from "../json.js";
import type { AnswerOptions, ModelAnswer, ModelRequest, TokenUsage } from "../port.js";
import { unfinishedError } from "../provider-error.js";
import { CallCollector } from "./call-collector.js";
import { keepOpaqueFields } from "./opaque-fields.js";
import { readUsage } from "./read-usage.js";

const cutReasons =
  /length|max_?(output_)?tokens|context_window|content.?filter|safety|recitation|prohibited|guardrail/i;
const failedReasons = /error|abort|insufficient_system_resource|malformed/i;

/**
 * Reads a successful response into an answer. Its first character tells an event stream from one JSON document,
 * because servers ignore `stream` and mislabel their content. What is wrong is thrown as a `ModelError`.
 */
export class AnswerReader {
  readonly #request: ModelRequest;
  readonly #calls: CallCollector;
  readonly #onText: AnswerOptions["onText"];
  readonly #errorFor: (body: unknown) => ModelError;
  readonly #parser = createParser({
    onEvent: (event) => this.#readEvent(event),
    // llama.cpp may send `error:` where the standard has `data:`.
    onError: ({ field, value }) => {
      if (field === "error" && !this.#done) throw this.#errorFor(value);
    },
  });
  readonly #reasoning: JsonObject = {};
  #format: "events" | "document" | undefined;
  /** The body, up to its first event. */
  #document = "";
  #events = 0;
  #text = "";
  #usage: TokenUsage | undefined;
  /** The model that answered, if the server is Ollama. */
  #ollamaModel: string | undefined;
  #finishReason = "";
  /** More of the answer came after its finish reason, so that reason did not mark its end. */
  #wentOn = false;
  #done = false;

  constructor(request: ModelRequest, onText: AnswerOptions["onText"], errorFor: (body: unknown) => ModelError) {
    this.#request = request;
    this.#calls = new CallCollector(request);
    this.#onText = onText;
    this.#errorFor = errorFor;
  }

  /** Whether the provider has said why the answer ended. Only usage can still follow. */
  get finished(): boolean {
    return this.#finishReason !== "" && (this.#done || !this.#wentOn);
  }

  /** Whether the stream has said `[DONE]`. */
  get done(): boolean {
    return this.#done;
  }

  /** Tells whether the answer moved on. Comments and blank lines keep a connection open, but prove no work. */
  feed(received: string): boolean {
    const text = this.#format ? received : received.trimStart();
    if (text === "") return false;
    this.#format ??= /^[{[]/.test(text) ? "document" : "events";
    if (this.#events === 0) this.#document += text;
    if (this.#format === "document") return text.trim() !== "";

    const before = this.#events;
    this.#parser.feed(text);
    return this.#events > before;
  }

  finish(): ModelAnswer {
    // The last event may lack its blank line.
    if (this.#format === "events" && !this.#done) this.#parser.feed("\n\n");
    if (this.#events === 0) this.#readDocument();
    if (!this.finished) throw unfinishedError();
    if (failedReasons.test(this.#finishReason)) throw this.#errorFor(`the answer ended with '${this.#finishReason}'`);
    const given = this.#usage?.inputTokens;
    if (given && this.#ollamaModel) checkNothingDropped(this.#request, this.#ollamaModel, given);

    return {
      text: this.#text,
      calls: this.#calls.finish(this.#reasoning),
      ...(cutReasons.test(this.#finishReason) && { cut: true }),
      ...(Object.keys(this.#reasoning).length > 0 && { opaque: { chat: this.#reasoning } }),
      ...(this.#usage && { usage: this.#usage }),
    };
  }

  #readDocument(): void {
    if (/^(:|$)/.test(this.#document)) throw unfinishedError();
    const document = parseJson(this.#document);
    if (document === undefined && this.#format === "document") throw unfinishedError();
    if (!isObject(document) || !isObject(choiceIn(document).message)) throw this.#errorFor(this.#document);
    this.#readChunk(document);
    this.#finishReason ||= "stop";
  }

  #readEvent({ event, data }: EventSourceMessage): void {
    if (this.#done) return;
    if (event === "error") throw this.#errorFor(data);
    const text = data.trim();
    this.#done = text === "[DONE]";
    if (event === "ping" || !(this.#done || text.startsWith("{"))) return;

    this.#events++;
    if (this.#done) return;
    const chunk = parseJson(text);
    if (isObject(chunk)) this.#readChunk(chunk);
    else if (!this.finished) throw new ModelError("transient", "A part of the model's answer was not valid JSON.");
  }

  #readChunk(chunk: JsonObject): void {
    const choice = choiceIn(chunk);
    if (chunk.error || chunk.object === "error" || chunk.type === "error") throw this.#errorFor(chunk);
    if (choice.error) throw this.#errorFor(choice);

    if (chunk.system_fingerprint === "fp_ollama") this.#ollamaModel = textIn(chunk.model);
    const usage = chunk.usage ?? choice.usage ?? objectIn(chunk.x_groq).usage;
    if (isObject(usage)) this.#usage = readUsage(usage, this.#usage);

    // Some streams end with the whole message, which only counts if it did not come in pieces first.
    if (isObject(choice.delta)) this.#readDelta(choice.delta, false);
    else if (isObject(choice.message) && this.#text === "" && this.#calls.empty) this.#readDelta(choice.message, true);

    // A later, routine reason must not hide that the answer was cut or failed.
    const reason = textIn(choice.finish_reason);
    if (reason === "") return;
    this.#wentOn = false;
    if (!this.#finishReason || cutReasons.test(reason) || failedReasons.test(reason)) this.#finishReason = reason;
  }

  #readDelta(delta: JsonObject, whole: boolean): void {
    const text = contentText(delta.content) + textIn(delta.refusal);
    if (text !== "") {
      this.#text += text;
      this.#onText?.(text);
    }
    keepOpaqueFields(this.#reasoning, delta);
    const calls = Array.isArray(delta.tool_calls) ? delta.tool_calls : delta.tool_calls ? [delta.tool_calls] : [];
    if (calls.length > 0) this.#calls.add(calls, whole);
    this.#wentOn ||= this.#finishReason !== "" && (text !== "" || calls.length > 0);
  }
}

function choiceIn(chunk: JsonObject): JsonObject {
  return objectIn(Array.isArray(chunk.choices) ? chunk.choices[0] : undefined);
}

/** Parts of other types, such as thinking, are not the reply. */
function contentText(content: unknown): string {
  if (Array.isArray(content)) return content.map(contentText).join("");
  if (!isObject(content)) return textIn(content);
  if (content.type === "refusal") return textIn(content.refusal);
  return /^(text|output_text|)$/.test(textIn(content.type)) ? textIn(content.text) : "";
}
