// What each model takes. Its id gives a first guess, and its provider's refusals correct that.
import { ModelError } from "./errors.js";
import type { AnswerOptions, Model, ModelAnswer, ModelRequest } from "./port.js";

export interface Capabilities {
  /**
   * How a change of state is sent. `rewritten`: in the system message and the tool list. `tool-changes`: in an appended
   * system message that adds and removes tools. `allowed-tools`: in an appended message, with a list of the tools that
   * may be called.
   */
  stateChange: "rewritten" | "tool-changes" | "allowed-tools";
  /** Whether a request may keep its tools and forbid all calls. */
  toolChoiceNone: boolean;
  /** Whether one message may hold several calls. */
  parallelToolCalls: boolean;
  limitField: "max_tokens" | "max_completion_tokens";
  /** Whether `stream_options` may ask for usage. */
  streamOptions: boolean;
  /** Whether `cache_control` may stand at the top of the request. */
  automaticCache: boolean;
}

const USUAL: Capabilities = {
  stateChange: "rewritten",
  toolChoiceNone: true,
  parallelToolCalls: true,
  limitField: "max_tokens",
  streamOptions: true,
  automaticCache: true,
};

/** By `<api> <model id>`, where the API is an AI SDK provider's name, or `chat`. Every row that matches applies. */
const KNOWN: [RegExp, Partial<Capabilities>][] = [
  [
    /^anthropic\.messages claude-(fable-5[-.][1-9]\b|[a-z]+-(5[-.]([5-9]|\d\d)\b|[6-9]\b|\d\d\b))/,
    { stateChange: "tool-changes" },
  ],
  [/^(openai|azure)\.responses /, { stateChange: "allowed-tools" }],
  // Its package drops the tools when none may be called, and with them every call and result in the conversation.
  [/^amazon-bedrock /, { toolChoiceNone: false }],
  [/^chat (o\d|gpt-([5-9]|\d{2}(?!-turbo)))/, { limitField: "max_completion_tokens" }],
];

/** Matches a refusal that names `field` as something that the server does not take. */
function unwanted(field: string): RegExp {
  const wording = "unrecogni[sz]ed|unknown|unsupported|unexpected|extra (input|field)|not (support|permitted|allowed)";
  return new RegExp(`^(?=.*(${field}))(?=.*(${wording}))`, "is");
}

/** By the wording of a refusal, what to ask for instead. The first row that changes anything applies. */
const CORRECTIONS: [RegExp, Partial<Capabilities>][] = [
  [
    /role\W+(system|developer)|(system|developer)\W+(role|message)|tool_(addition|removal)|defer_loading|allowed_tools|mid-conversation/i,
    { stateChange: "rewritten" },
  ],
  [/tool_?choice/i, { stateChange: "rewritten" }],
  [/tool_?choice/i, { toolChoiceNone: false }],
  [/(single|only one) (tool|function)[ _-]?call/i, { parallelToolCalls: false }],
  [unwanted("stream_options"), { streamOptions: false }],
  [unwanted("cache_control"), { automaticCache: false }],
  [unwanted("max_completion_tokens"), { limitField: "max_completion_tokens" }],
];

export function likelyCapabilities(api: string, modelId: string): Capabilities {
  const rows = KNOWN.filter(([name]) => name.test(`${api} ${modelId}`));
  return Object.assign({ ...USUAL }, ...rows.map(([, known]) => known));
}

export interface Adapter {
  ask(capabilities: Capabilities, request: ModelRequest, options: AnswerOptions): Promise<ModelAnswer>;
  /** What would be sent, in any form that can be compared. Needed only after a refusal. */
  fingerprint(capabilities: Capabilities, request: ModelRequest): string;
}

/** A request is never repeated after a refusal. One in a corrected form is sent, and that form is kept if it works. */
export function selfCorrecting(likely: Capabilities, adapter: Adapter): Model["answer"] {
  let known = likely;

  async function answerWith(tried: Capabilities, request: ModelRequest, options: AnswerOptions): Promise<ModelAnswer> {
    try {
      return await adapter.ask(tried, request, options);
    } catch (error) {
      if (!(error instanceof ModelError) || error.fault !== "refused") throw error;
      const correction = CORRECTIONS.find(
        ([wording, change]) =>
          wording.test(error.message) &&
          adapter.fingerprint({ ...tried, ...change }, request) !== adapter.fingerprint(tried, request),
      )?.[1];
      if (!correction) throw error;
      const answer = await answerWith({ ...tried, ...correction }, request, options);
      known = { ...known, ...correction };
      return answer;
    }
  }

  return (request, options) => answerWith(known, request, options);
}
