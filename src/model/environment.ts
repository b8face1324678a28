import { ConfigurationError } from "../base/errors.js";
import { isObject } from "../base/json.js";
import { shorten } from "../base/text.js";
import { parseJson } from "./json.js";
import type { Prices } from "./port.js";
import type { ModelSettings } from "./settings.js";

export type { ModelSettings };

export type Environment = Record<string, string | undefined>;

interface Format<Value> {
  /** Completes "Set it to". */
  expected: string;
  /** The value may hold a credential, so no message repeats it. */
  secret?: true;
  parse(text: string): Value | undefined;
}

const longestTimerMs = 2 ** 31 - 1;

const url: Format<string> = {
  expected: "an http or https URL, such as https://api.openai.com/v1",
  secret: true,
  parse: (text) => (/^https?:\/\//i.test(text) && URL.canParse(text) ? text : undefined),
};

const key: Format<string> = {
  expected: "the key alone, in printable ASCII on one line",
  secret: true,
  parse: (text) => (/^[ -~]+$/.test(text) ? text : undefined),
};

const headers: Format<Record<string, string>> = {
  expected: `a JSON object of header names and text values, such as {"x-team": "support"}`,
  secret: true,
  parse(text) {
    const given = parseJson(text);
    if (!isObject(given)) return undefined;
    const parsed: Record<string, string> = {};
    for (const [name, value] of Object.entries(given)) {
      if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name) || typeof value !== "string" || /[^ -~]/.test(value)) return undefined;
      parsed[name.toLowerCase()] = value;
    }
    return parsed;
  },
};

const amount: Format<number> = {
  expected: "a number that is not negative, such as 0.5",
  parse: (text) => (Number.isFinite(Number(text)) && Number(text) >= 0 ? Number(text) : undefined),
};

const count: Format<number> = {
  expected: `a whole number from 1 to ${longestTimerMs}`,
  parse: (text) => (/^\d+$/.test(text) && Number(text) >= 1 && Number(text) <= longestTimerMs ? +text : undefined),
};

const flag: Format<boolean> = {
  expected: "1 or 0",
  parse(text) {
    if (/^(1|true|on|yes)$/i.test(text)) return true;
    return /^(0|false|off|no)$/i.test(text) ? false : undefined;
  },
};

const lifetime: Format<"5m" | "1h"> = {
  expected: "5m or 1h",
  parse: (text) => (["5m", "1h"] as const).find((choice) => choice === text.toLowerCase()),
};

/** Throws a `ConfigurationError` for a bad value. Nothing is required here: see `modelNamed`. */
export function readModelSettings(env: Environment): ModelSettings {
  return {
    baseUrl: read(env, "ARCHMAX_API_BASE_URL", url),
    apiKey: read(env, "ARCHMAX_API_KEY", key),
    headers: read(env, "ARCHMAX_API_HEADERS", headers),
    model: env.ARCHMAX_MODEL?.trim() || undefined,
    temperature: read(env, "ARCHMAX_TEMPERATURE", amount),
    maxTokens: read(env, "ARCHMAX_MAX_TOKENS", count),
    streaming: read(env, "ARCHMAX_STREAMING", flag),
    promptCache: read(env, "ARCHMAX_PROMPT_CACHE", flag),
    promptCacheTtl: read(env, "ARCHMAX_PROMPT_CACHE_TTL", lifetime),
    idleTimeoutMs: read(env, "ARCHMAX_IDLE_TIMEOUT_MS", count),
    prices: readPrices(env),
  };
}

export function readKey(env: Environment, name: string): string | undefined {
  return read(env, name, key);
}

export function readUrl(env: Environment, name: string): string | undefined {
  return read(env, name, url);
}

function read<Value>(env: Environment, name: string, format: Format<Value>): Value | undefined {
  const text = env[name]?.trim();
  if (!text) return undefined;
  const value = format.parse(text);
  if (value !== undefined) return value;
  const problem = format.secret ? "cannot be used" : `cannot be ${JSON.stringify(shorten(text, 40))}`;
  throw new ConfigurationError(`${name} ${problem}. Set it to ${format.expected}.`);
}

function readPrices(env: Environment): Prices | undefined {
  const input = read(env, "ARCHMAX_PRICE_INPUT", amount);
  const output = read(env, "ARCHMAX_PRICE_OUTPUT", amount);
  const cacheRead = read(env, "ARCHMAX_PRICE_CACHE_READ", amount);
  const cacheWrite = read(env, "ARCHMAX_PRICE_CACHE_WRITE", amount);
  if (input !== undefined && output !== undefined) return { input, output, cacheRead, cacheWrite };
  if ((input ?? output ?? cacheRead ?? cacheWrite) === undefined) return undefined;

  const missing = input === undefined ? "ARCHMAX_PRICE_INPUT" : "ARCHMAX_PRICE_OUTPUT";
  throw new ConfigurationError(
    `${missing} is not set, though another price is. Set it to US dollars per million tokens, or unset the others.`,
  );
}
