import { ModelError } from "../errors.js";

/** The request fields that servers disagree on. A model's id does not tell which server is behind it. */
export interface Dialect {
  limitField: "max_tokens" | "max_completion_tokens";
  /** Whether `stream_options` may ask for usage. */
  streamOptions: boolean;
  /** Whether `cache_control` may stand at the top of the request. */
  automaticCache: boolean;
}

/** OpenAI's reasoning models refuse `max_tokens`, which is the only name that many other servers know. */
const wantsCompletionTokens = /^(o\d|gpt-([5-9]|\d{2}(?!-turbo)))/;
const unknownField =
  /unrecogni[sz]ed|unknown|unsupported|unexpected|extra (input|field)|not (support|permitted|allowed)/i;

export function likelyDialect(modelId: string): Dialect {
  const limitField = wantsCompletionTokens.test(modelId) ? "max_completion_tokens" : "max_tokens";
  return { limitField, streamOptions: true, automaticCache: true };
}

/** The dialect that avoids the field which `error` refuses by name, if it is one that can be avoided. */
export function dialectAfter(error: unknown, dialect: Dialect): Dialect | undefined {
  if (!(error instanceof ModelError) || error.fault !== "refused" || !unknownField.test(error.message))
    return undefined;
  const names = (field: string): boolean => error.message.includes(field);
  if (dialect.streamOptions && names("stream_options")) return { ...dialect, streamOptions: false };
  if (dialect.automaticCache && names("cache_control")) return { ...dialect, automaticCache: false };
  if (dialect.limitField === "max_tokens" && names("max_completion_tokens")) {
    return { ...dialect, limitField: "max_completion_tokens" };
  }
  return undefined;
}
