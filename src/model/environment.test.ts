import { expect, test } from "vitest";
import { ConfigurationError } from "../base/errors.js";
import { readModelSettings } from "./environment.js";

test("nothing is required, and a blank value is unset", () => {
  expect(readModelSettings({ ARCHMAX_TEMPERATURE: " ", ARCHMAX_MODEL: "" })).toEqual({});
});

test("values are trimmed and read in any letter case", () => {
  const env = {
    ARCHMAX_API_KEY: "key\r",
    ARCHMAX_STREAMING: "False",
    ARCHMAX_PROMPT_CACHE_TTL: "1H",
    ARCHMAX_PRICE_INPUT: "0",
    ARCHMAX_PRICE_OUTPUT: "1.5",
  };
  const prices = { input: 0, output: 1.5 };
  expect(readModelSettings(env)).toEqual({ apiKey: "key", streaming: false, promptCacheTtl: "1h", prices });
});

test.each([
  ["ARCHMAX_API_BASE_URL", "localhost:8080"],
  ["ARCHMAX_API_KEY", "two\nlines"],
  ["ARCHMAX_TEMPERATURE", "warm"],
  ["ARCHMAX_MAX_TOKENS", "1.5"],
  ["ARCHMAX_STREAMING", "maybe"],
  ["ARCHMAX_PROMPT_CACHE_TTL", "2h"],
  ["ARCHMAX_IDLE_TIMEOUT_MS", "9999999999"],
  ["ARCHMAX_PRICE_INPUT", "-1"],
  ["ARCHMAX_API_HEADERS", "x-team: support"],
  ["ARCHMAX_API_HEADERS", '{"x-team": 1}'],
  ["ARCHMAX_API_HEADERS", '{"x team": "a"}'],
])("%s cannot be %j", (name, value) => {
  expect(() => readModelSettings({ [name]: value })).toThrow(ConfigurationError);
  expect(() => readModelSettings({ [name]: value })).toThrow(new RegExp(`^${name} .* Set it to `));
});

test("a value that may be a credential is not repeated", () => {
  expect(() => readModelSettings({ ARCHMAX_API_BASE_URL: "secret" })).toThrow(/^(?!.*secret)/);
});

test("half a price list is refused", () => {
  expect(() => readModelSettings({ ARCHMAX_PRICE_INPUT: "1" })).toThrow("ARCHMAX_PRICE_OUTPUT is not set");
});
