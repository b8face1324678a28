import { expect, test } from "vitest";
import { providerError } from "./provider-error.js";

test.each([
  "This model's maximum context length is 128000 tokens. However, you requested 130000 tokens.",
  "Your input exceeds the context window of this model.",
  "prompt is too long: 210000 tokens > 200000 maximum",
  "input length and `max_tokens` exceed context limit: 199000 + 8192 > 200000",
  "Input is too long for requested model.",
  "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
  "This model's maximum prompt length is 131072 but the request contains 140000 tokens.",
  "Please reduce the length of the messages or completion.",
  "the request exceeds the available context size, try increasing it",
  "Prompt contains 40000 tokens, too large for model with 32768 maximum context length",
  "The input (9000 tokens) is longer than the model's context length (8192 tokens).",
  "Your request exceeded model token limit: 262144",
  "Unable to submit request because the input token count is 140000 but model only supports up to 131072.",
  "Invalid 'messages[3].content': string too long. Expected a string with maximum length 10485760.",
  "max_tokens must be at least 1, got -53.",
  "Input validation error: `inputs` must have less than 4096 tokens. Given: 5000",
  "Prompt exceeds max length",
])("an overflow is learned from: %s", (message) => {
  const faults = [400, 500, undefined].map((status) => providerError({ status, body: { error: { message } } }).fault);
  expect(faults).toEqual(["overflow", "overflow", "overflow"]);
});

test.each([
  [400, { error: { code: "context_length_exceeded", message: "No." } }, "overflow"],
  [400, { error: { message: "Provider error", metadata: { raw: "prompt is too long" } } }, "overflow"],
  [413, "", "overflow"],
  [429, "Too many tokens", "transient"],
  [undefined, "Too many tokens, please wait before trying again.", "transient"],
  [400, "max_tokens is too large: 90000", "refused"],
  [422, { detail: [{ msg: "Bad field", input: "prompt is too long" }] }, "refused"],
  [400, "Invalid 'tools': array too long.", "refused"],
  [408, "", "refused"],
  [529, "Overloaded", "transient"],
])("status %s with %j is %s", (status, body, fault) => {
  expect(providerError({ status, body }).fault).toBe(fault);
});

test.each([
  ['[{"error":{"message":"No."}}]', ": No."],
  ['{"error":"No"}', ": No."],
  ['"No"', ": No."],
  ['{"detail":[{"msg":"One"},{"msg":"Two"}]}', ": One; Two."],
  ['{"message":{"detail":[{"loc":["body","seed"],"msg":"Not permitted"}]}}', ": seed: Not permitted."],
  ['{"odd":1}', ': {"odd":1}.'],
  ["<html><style>p{}</style><h1>Bad\r\ngateway</h1></html>", ": Bad gateway."],
  ["Red\u001b[31m\u0000", ": Red [31m."],
  ["", "."],
])("the body %j is quoted plainly", (body, ending) => {
  expect(providerError({ status: 400, body }).message).toBe(`The model provider answered HTTP 400${ending}`);
});

test("a huge or deep body is quoted in short", () => {
  const body = "[".repeat(100_000) + "]".repeat(100_000);
  expect(providerError({ status: 500, body }).message.length).toBeLessThan(700);
});

test.each(["secret/key", "secret%2Fkey", '{"sent":"secret\\/key"}', `${"x".repeat(593)}secret/key`])(
  "the key is struck out of echo %#",
  (body) => {
    expect(providerError({ status: 401, body }, "secret/key").message).not.toContain("secret");
  },
);

const date = "Mon, 01 Jan 2001 00:00:00 GMT";

test.each([
  [{ "retry-after": "3" }, 3000],
  [{ "retry-after": "0.25" }, 250],
  [{ "retry-after-ms": "1500.5" }, 1501],
  [{ "retry-after": "Mon, 01 Jan 2001 00:00:07 GMT", date }, 7000],
  [{ "retry-after": "Monday, 01-Jan-01 00:00:07 GMT", date }, 7000],
  [{ "retry-after": "Mon Jan  1 00:00:07 2001", date }, 7000],
  [{ "retry-after": "2001-01-01T00:00:07Z", date }, 7000],
  [{ "retry-after": "Mon, 01 Jan 2001 01:00:07 +0100", date }, 7000],
  [{ "x-ms-retry-after-ms": "20" }, 20],
  [{ "retry-after": date }, 0],
  [{ "retry-after": "soon" }, undefined],
  [{ "retry-after": "-1" }, undefined],
])("the headers %j ask for a wait of %s ms", (headers, wait) => {
  expect(providerError({ status: 429, headers, body: "" }).retryAfterMs).toBe(wait);
});

test("a wait is also read from Gemini's error details", () => {
  const body = [{ error: { code: 429, details: [{ violations: [] }, { retryDelay: "34s" }] } }];
  expect(providerError({ status: 429, body }).retryAfterMs).toBe(34_000);
});
