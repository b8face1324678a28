import type { Prices } from "./port.js";

/** The `ARCHMAX_*` environment variables, checked. One that is unset or blank is absent. */
export interface ModelSettings {
  /** `ARCHMAX_API_BASE_URL`: the URL that `/chat/completions` is added to. */
  baseUrl?: string;
  /** `ARCHMAX_API_KEY`, sent as a bearer token. */
  apiKey?: string;
  /** `ARCHMAX_API_HEADERS`, sent with every request. The names are in lower case. */
  headers?: Record<string, string>;
  /** `ARCHMAX_MODEL`: the model id for states that name none. */
  model?: string;
  /** `ARCHMAX_TEMPERATURE` */
  temperature?: number;
  /** `ARCHMAX_MAX_TOKENS`: the most output tokens in one answer. */
  maxTokens?: number;
  /** `ARCHMAX_STREAMING`. On unless `false`. */
  streaming?: boolean;
  /** `ARCHMAX_PROMPT_CACHE`: whether Claude models get cache markers. On unless `false`. */
  promptCache?: boolean;
  /** `ARCHMAX_PROMPT_CACHE_TTL` */
  promptCacheTtl?: "5m" | "1h";
  /** `ARCHMAX_IDLE_TIMEOUT_MS`: how long a provider may send no part of its answer. Five minutes by default. */
  idleTimeoutMs?: number;
  /** `ARCHMAX_PRICE_INPUT`, `_OUTPUT`, `_CACHE_READ` and `_CACHE_WRITE` */
  prices?: Prices;
}

/** Long, because a reasoning model may think for minutes before its first token. */
export const defaultIdleTimeoutMs = 300_000;
