// What a model says, apart from the reasoning and the tool calls that some servers leave in its text.
import { objectIn, parseJson, textIn } from "./json.js";
import type { AnswerOptions, Model, ModelAnswer, ModelRequest } from "./port.js";
import { wireName } from "./tool-aliases.js";

const OPENERS = ["<think>", "<thinking>", "[THINK]"];
const CLOSERS = ["</think>", "</thinking>", "[/THINK]"];
/** How the templates of Qwen, Claude, Llama, Mistral, Granite and DeepSeek begin a call. */
const CALL_MARKS = [
  "<tool_call>",
  "<function_calls>",
  "<function=",
  "<|python_tag|>",
  "[TOOL_CALLS]",
  "<|tool_call|>",
  "<｜tool▁calls▁begin｜>",
];
const MARKS = [...OPENERS, ...CLOSERS, ...CALL_MARKS];
const LONGEST_MARK = Math.max(...MARKS.map((mark) => mark.length));

const anyOf = (marks: string[]): string => `(?:${marks.map((mark) => mark.replace(/[[\]|]/g, "\\$&")).join("|")})`;
const anyMark = new RegExp(anyOf(MARKS));
const closer = new RegExp(anyOf(CLOSERS));
// A mark that follows a backtick is being quoted, and so is a call's mark that a sentence goes on from.
const reasoningMark = new RegExp(`(?<!\`)${anyOf(OPENERS)}|${anyOf(CLOSERS)}`, "g");
const callMark = new RegExp(`(?<!\`)${anyOf(CALL_MARKS)}(?![.,:;)'"]| [a-z]+[ .,])`);

/** The templates of these models open the reasoning themselves, so the text holds only its end. */
const SILENT_OPENERS = [
  /deepseek.?r1|\br1-(distill|1776)/i,
  /\bqwq|qwen-?3\.[5-9]/i,
  /(qwen|olmo|kimi|ernie|trinity).*(?<!no-?|non-?)think/i,
  /glm-?(z1|4\.[7-9]|[5-9])/i,
  /minimax-?m2/i,
  /kimi-?k2\.[5-9]/i,
  /nemotron-?(3|nano.*v2)/i,
  /\bstep-?3/i,
];
/** Whether each model's answers begin inside their reasoning, once this process has had a whole one. */
const beganInReasoning = new WeakMap<Model, boolean>();

/** Gets an answer from `ask`, and keeps reasoning and calls written as text out of its stream and its text. */
export async function spokenAnswer(
  model: Model,
  request: ModelRequest,
  options: AnswerOptions,
  ask: (options: AnswerOptions) => Promise<ModelAnswer>,
): Promise<ModelAnswer> {
  const { onText } = options;
  let stream: SpokenStream | undefined;
  function speak(delta: string): void {
    stream ??= onText && new SpokenStream(onText, beginsInReasoning(model, request));
    stream?.add(delta);
  }
  const raw = await ask({ ...options, onText: onText && speak });
  const { text, beganInside } = withoutReasoning(raw.text);
  // An answer that was cut off may never have reached the end of its reasoning.
  const isTelling = raw.text !== "" && !raw.cut && !beganInReasoning.has(model);
  if (beganInside || isTelling) beganInReasoning.set(model, beganInside);

  const answer = withoutWrittenCalls(text === raw.text ? raw : { ...raw, text }, request);
  stream?.end(answer.text, answer.cut);
  return beganInside ? { ...answer, opaque: { ...answer.opaque, beganInReasoning: model.id } } : answer;
}

/** A new process goes by the conversation's stored answers, and then by the model's name. */
function beginsInReasoning(model: Model, { messages }: ModelRequest): boolean {
  return (
    beganInReasoning.get(model) ??
    (messages.some((message) => message.role === "assistant" && message.opaque?.beganInReasoning === model.id) ||
      SILENT_OPENERS.some((family) => family.test(model.id)))
  );
}

function withoutReasoning(whole: string): { text: string; beganInside: boolean } {
  if (!anyMark.test(whole)) return { text: whole, beganInside: false };
  let text = "";
  let from = 0;
  let opened: number | undefined;
  let marks = 0;
  let beganInside = false;
  for (const { 0: mark, index } of whole.matchAll(reasoningMark)) {
    if (OPENERS.includes(mark)) opened ??= index;
    else if (opened !== undefined || (marks === 0 && whole[index - 1] !== "`")) {
      beganInside ||= opened === undefined;
      text += whole.slice(from, opened ?? 0);
      from = index + mark.length;
      opened = undefined;
    }
    marks++;
  }
  const rest = whole.slice(from, opened);
  // Reasoning that never ends opens a line. Within a sentence, the tag is only being named.
  const endless = opened !== undefined && rest.slice(rest.lastIndexOf("\n") + 1).trim() === "";
  if (from === 0 && !endless) return { text: whole, beganInside };
  return { text: (text + (endless ? rest : whole.slice(from))).trimStart(), beganInside };
}

/** Some servers parse a call and leave its text as well. Only a call that was not also made spoils the answer. */
function withoutWrittenCalls(answer: ModelAnswer, { tools, asker }: ModelRequest): ModelAnswer {
  if (asker.purpose === "summary" || asker.purpose === "judge") return answer;
  const { text, calls, usage, cut } = answer;
  const bareName = nameInBareCall(text);
  const at = bareName && tools.some(({ name }) => wireName(name) === bareName) ? 0 : text.search(callMark);
  if (at < 0) return answer;

  const words = new Set(text.slice(at).match(/[\w-]+/g));
  const written = tools.filter(({ name }) => words.has(wireName(name)));
  const made = calls.length > 0 && written.every(({ name }) => calls.some((call) => call.name === name));
  return made ? { ...answer, text: text.slice(0, at) } : { text: "", calls: [], callAsText: true, usage, cut };
}

/** The tool's name, if the whole text is one call in JSON, with or without a code fence. */
function nameInBareCall(text: string): string {
  const json = text.trim().replace(/^```(json)?|```$/g, "");
  if (!/^\s*[{[]/.test(json)) return "";
  const call = objectIn([parseJson(json)].flat()[0]);
  return "arguments" in call || "parameters" in call ? textIn(call.name) : "";
}

/** Passes text on as it comes, after any reasoning that opens it. From a mark onwards, it waits for the whole answer. */
class SpokenStream {
  readonly #onText: (delta: string) => void;
  #phase: "opening" | "reasoning" | "speaking" | "waiting";
  #reasoned = false;
  #pending = "";
  #sent = "";

  constructor(onText: (delta: string) => void, beginsInReasoning: boolean) {
    this.#onText = onText;
    this.#phase = beginsInReasoning ? "reasoning" : "opening";
  }

  add(delta: string): void {
    if (this.#phase === "waiting") return;
    this.#pending += delta;
    if (this.#phase === "opening") this.#open();
    if (this.#phase === "reasoning") this.#skipReasoning();
    if (this.#phase === "speaking") this.#speak();
  }

  /** Sends what was held back, as far as it turned out to be part of `text`. */
  end(text: string, isCut = false): void {
    if (isCut && this.#phase === "reasoning") return;
    const [sent, whole] = [this.#sent.trimStart(), text.trimStart()];
    const heard = this.#phase !== "opening" || this.#pending !== "";
    if (heard && whole.startsWith(sent)) this.#send(this.#sent === "" ? text : whole.slice(sent.length));
  }

  #open(): void {
    const start = this.#pending.trimStart();
    if (OPENERS.some((mark) => start.startsWith(mark))) this.#phase = this.#reasoned ? "waiting" : "reasoning";
    else if (/^(```(json)?\s*)?(\[\s*)?\{/.test(start)) this.#phase = "waiting";
    else if (!/^(`{0,3}|```j?s?o?n?\s*\[?\s*|\[\s*)$/.test(start) && !OPENERS.some((mark) => mark.startsWith(start))) {
      this.#phase = "speaking";
      if (this.#reasoned) this.#pending = start;
    }
  }

  #skipReasoning(): void {
    const end = closer.exec(this.#pending);
    this.#pending = this.#pending.slice(end ? end.index + end[0].length : -LONGEST_MARK);
    if (!end) return;
    this.#reasoned = true;
    this.#phase = "opening";
    this.#open();
  }

  #speak(): void {
    const text = this.#pending;
    let safe = text.search(anyMark);
    if (safe >= 0) this.#phase = "waiting";
    else {
      const last = Math.max(text.lastIndexOf("<"), text.lastIndexOf("["));
      safe = last >= 0 && MARKS.some((mark) => mark.startsWith(text.slice(last))) ? last : text.length;
    }
    this.#pending = text.slice(safe);
    this.#send(text.slice(0, safe));
  }

  #send(text: string): void {
    this.#sent += text;
    if (text !== "") this.#onText(text);
  }
}
