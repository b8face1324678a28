import { createAnthropic } from "@ai-sdk/anthropic";
import { createGoogleGenerativeAI } from "@ai-sdk/google";
import { createOpenAI } from "@ai-sdk/openai";
import fc from "fast-check";
import { expect, test } from "vitest";
import { wholeBody, withLongTextsAside } from "./long-texts.js";

const PACKAGES = {
  anthropic: (fetch) => createAnthropic({ apiKey: "k", fetch })("claude-sonnet-5-5"),
  openai: (fetch) => createOpenAI({ apiKey: "k", fetch }).responses("gpt-5.6"),
  gemini: (fetch) => createGoogleGenerativeAI({ apiKey: "k", fetch })("gemini-3-pro"),
  gemma: (fetch) => createGoogleGenerativeAI({ apiKey: "k", fetch })("gemma-3"),
};

/** What the package hands to `fetch`. */
async function requestOf(create, prompt, wrap = (model) => model): Promise<RequestInit> {
  let sent: RequestInit;
  const model = create(async (_, init) => {
    sent = init;
    return new Response("{}", { status: 500 });
  });
  await wrap(model)
    .doStream({ prompt, abortSignal: new AbortController().signal })
    .catch(() => {});
  return sent;
}

function promptOf([system, asked, said, answered, shown]: string[], data: string) {
  const call = { type: "tool-call", toolName: "look", input: {} };
  const result = { type: "tool-result", toolName: "look" };
  const image = { mediaType: "image/png", data };
  const withImage = {
    type: "content",
    value: [
      { type: "text", text: shown },
      { type: "image-data", ...image },
    ],
  };
  return [
    { role: "system", content: system },
    {
      role: "user",
      content: [
        { type: "text", text: asked },
        { type: "file", ...image },
        { type: "file", mediaType: "application/pdf", data },
      ],
    },
    {
      role: "assistant",
      content: [
        { type: "text", text: said },
        { ...call, toolCallId: "a" },
        { ...call, toolCallId: "b" },
      ],
    },
    {
      role: "tool",
      content: [
        { ...result, toolCallId: "a", output: { type: "text", value: answered } },
        { ...result, toolCallId: "b", output: withImage },
      ],
    },
  ];
}

const piece = fc.oneof(
  fc.string({ unit: "grapheme" }),
  fc.constantFrom('"', "\\", "\n", "\0", "$&", "—", '{"a":1}', " ".repeat(99)),
);
const text = fc.array(piece, { maxLength: 40, size: "max" }).map((pieces) => `${pieces.join("")}.`);

test.each(Object.entries(PACKAGES))("%s sends the very bytes that it would send unaided", async (_, create) => {
  const texts = fc.array(text, { minLength: 5, maxLength: 5 });
  await fc.assert(
    fc.asyncProperty(texts, fc.base64String({ minLength: 4 }), async (texts, data) => {
      const prompt = promptOf(texts, data);
      const { body } = await requestOf(create, prompt);
      for (const _time of ["first", "again"]) {
        const sent = wholeBody(await requestOf(create, prompt, withLongTextsAside));
        expect(sent.toString()).toBe(body);
      }
    }),
    { seed: 20, numRuns: 40 },
  );
});

const LONG = promptOf(Array(5).fill("word ".repeat(2_000)), "QUJD".repeat(2_000));

test.each(Object.entries(PACKAGES))("%s is handed only what the model said", async (_, create) => {
  const { body } = await requestOf(create, LONG, withLongTextsAside);
  expect(body.length).toBeLessThan(12_000);
});

test("a request is refused if a package has escaped a reference twice, or it belongs to another call", async () => {
  const { body, signal } = await requestOf(PACKAGES.openai, LONG, withLongTextsAside);
  const other = await requestOf(PACKAGES.openai, promptOf(Array(5).fill("short"), "QUJD"), withLongTextsAside);
  expect(() => wholeBody({ body: JSON.stringify({ body }), signal })).toThrow("has altered a message");
  expect(() => wholeBody({ body, signal: other.signal })).toThrow("has altered a message");
});
