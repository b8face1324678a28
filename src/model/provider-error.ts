import { isObject } from "../base/json.js";
import { hidePasswords, shorten } from "../base/text.js";
import { ModelError, type ModelFault } from "./errors.js";
import { objectIn, parseJson, textIn } from "./json.js";

type Headers = Record<string, unknown>;

interface ProviderFailure {
  /** Absent for an error that came inside a successful response. */
  status?: number;
  headers?: Headers;
  /** Text, or parsed JSON of any shape. */
  body: unknown;
}

const longestBodyRead = 20_000;
const longestQuote = 600;

const overflowWording = new RegExp(
  [
    "context[ _](length|window|size|limit)[ _](has been |was |is )?exceeded",
    "exceed[^.]{0,60}context[ _](length|window|size|limit)",
    "(longer|greater|larger) than [^.]{0,40}(context (length|window|size)|maximum model length)",
    "maximum (context|prompt) length",
    "context (length is only|length of only|overflow|window exceeds)",
    "(prompt|input|conversation)( is| was)? too (long|large)",
    "too (large|long) for (the |this )?(requested )?model",
    "(input|prompt) (token count|tokens?|length)[^.]{0,60}exceed",
    "exceed[^.]{0,30}(model token limit|max_model_len|maximum (allowed )?(input )?length|max message tokens)",
    "reduce the length of the (messages|prompt|input)",
    "too many (input )?tokens",
    "token limit exceeded",
    "range of input length",
    "max_new_tokens.{0,10}must be <=",
    "request_too_large",
    "request payload size exceeds",
    "input token count is \\d+ but",
    "prompt exceeds max",
    "inputs. must have less than",
    "max_tokens must be at least 1, got -",
    "'messages[^']{0,40}': (string|array) too long",
  ].join("|"),
  "i",
);
/** Rate limits speak of too many tokens too, and a shorter history would not lift them. */
const rateWording = /rate.?limit|throttl|per min|please wait|quota/i;

/** The error for what a provider said. `apiKey` is struck out of it. */
export function providerError({ status, headers = {}, body }: ProviderFailure, apiKey?: string): ModelError {
  const parsed = typeof body === "string" ? (parseJson(body) ?? body) : body;
  const said = wordsIn(parsed) || (typeof body === "string" ? body : (JSON.stringify(body) ?? ""));
  // Some providers echo the request beside their words, and a conversation about overflows must not pass for one.
  const fault = faultOf(status, `${said} ${codesIn(parsed)}`.slice(0, longestBodyRead));

  const opening = status ? `The model provider answered HTTP ${status}` : "The model provider reported an error";
  const quote = quotable(said, apiKey).replace(/\.$/, "");
  return new ModelError(fault, `${opening}${quote && `: ${quote}`}.${remedyFor(status)}`, {
    retryAfterMs: retryAfterMs(headers) ?? retryDelayMs(parsed),
  });
}

/** Others' text on one short line, with no markup, control characters or credentials. */
export function quotable(text: string, apiKey?: string): string {
  const plain = spellingsOf(apiKey)
    .reduce((rest, spelling) => rest.replaceAll(spelling, "[key]"), text)
    .slice(0, longestBodyRead)
    .replace(/\bsk-[\w*-]{8,}/g, "[key]")
    .replace(/^\s*<.*/s, (page) => page.replace(/<(style|script)\b.*?(<\/\1>|$)|<[^<>]*>/gis, " "))
    .replace(/[\s\p{Cc}]+/gu, " ");
  return shorten(hidePasswords(plain).trim(), longestQuote);
}

export function unfinishedError(): ModelError {
  return new ModelError("transient", "The model's answer ended before it was finished.");
}

export function silenceError(idleTimeoutMs: number): ModelError {
  return new ModelError(
    "transient",
    `The model provider was silent for ${idleTimeoutMs} ms. If the model needs longer, raise ARCHMAX_IDLE_TIMEOUT_MS.`,
  );
}

/** A key of a letter or two is a placeholder for a local server, and striking it out would garble the text. */
function spellingsOf(apiKey = ""): string[] {
  const escaped = JSON.stringify(apiKey).slice(1, -1);
  return apiKey.length < 3 ? [] : [apiKey, encodeURIComponent(apiKey), escaped, escaped.replaceAll("/", "\\/")];
}

function faultOf(status: number | undefined, words: string): ModelFault {
  if (status === 429) return "transient";
  if (status === 413 || (overflowWording.test(words) && !rateWording.test(words))) return "overflow";
  // llama-server may give a chat template's refusal the status 500.
  if (/Jinja Exception|supports single tool.call/i.test(words)) return "refused";
  return status === undefined || status >= 500 ? "transient" : "refused";
}

function remedyFor(status = 0): string {
  if (status === 401 || status === 403) return " Check the API key.";
  if (status === 404) return " Check the base URL and the model id.";
  if (status >= 300 && status < 400) return " Redirects are not followed: configure the final URL.";
  return "";
}

function wordsIn(value: unknown, depth = 0): string {
  if (typeof value === "string") return value;
  if (depth > 5) return "";
  if (Array.isArray(value)) return value.flatMap((entry) => wordsIn(entry, depth + 1) || []).join("; ");
  if (!isObject(value)) return "";
  // A validation error's words do not say which field they are about.
  const field = Array.isArray(value.loc) ? value.loc.findLast((step) => typeof step === "string") : undefined;
  // A gateway puts the words of the provider behind it in `metadata.raw`.
  const places = [
    field,
    value.error,
    value.errors,
    value.message,
    value.msg,
    value.detail,
    objectIn(value.metadata).raw,
  ];
  return places.flatMap((place) => wordsIn(place, depth + 1) || []).join(": ");
}

function codesIn(body: unknown): string {
  const outer = objectIn(Array.isArray(body) ? body[0] : body);
  const inner = objectIn(outer.error);
  return [outer.code, outer.type, inner.code, inner.type].map(textIn).join(" ");
}

function retryAfterMs(headers: Headers): number | undefined {
  const after = textIn(headers["retry-after"]);
  const afterMs = textIn(headers["retry-after-ms"] ?? headers["x-ms-retry-after-ms"]);
  const waits = [numberIn(afterMs), numberIn(after) * 1000];
  if (/\d:\d\d/.test(after)) {
    // An HTTP date is always in GMT, though its oldest form does not say so. The provider's clock may differ from ours.
    const until = Date.parse(/(GMT|UTC|Z|[+-]\d\d:?\d\d)$/.test(after) ? after : `${after} GMT`);
    waits.push(until - Date.now(), until - Date.parse(textIn(headers.date)));
  }
  const stated = waits.filter((wait) => !Number.isNaN(wait));
  return stated.length > 0 ? Math.ceil(Math.max(0, ...stated)) : undefined;
}

/** Gemini states the wait in the body, among the error's details. */
function retryDelayMs(body: unknown): number | undefined {
  const { details } = objectIn(objectIn(Array.isArray(body) ? body[0] : body).error);
  const delays = Array.isArray(details) ? details.map((detail) => numberIn(textIn(objectIn(detail).retryDelay))) : [];
  const seconds = delays.find((delay) => !Number.isNaN(delay));
  return seconds === undefined ? undefined : Math.ceil(seconds * 1000);
}

function numberIn(text: string): number {
  return /^\s*\d*\.?\d+\s*s?$/.test(text) ? Number.parseFloat(text) : Number.NaN;
}
