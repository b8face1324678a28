import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { createAnthropic } from "@ai-sdk/anthropic";
import { createOpenAICompatible } from "@ai-sdk/openai-compatible";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { type ChatReply, type ChatServer, chunk, startChatServer } from "../../test/support/chat-server.js";
import { ask, historyAfter, toolSpec } from "../../test/support/model-request.js";
import { type AiSdkLanguageModel, toModel } from "./ai-sdk.js";
import type { Model } from "./port.js";

async function compatible(...replies: Parameters<typeof startChatServer>): Promise<[Model, ChatServer]> {
  const server = await startChatServer(...replies);
  onTestFinished(() => server.close());
  return [toModel(createOpenAICompatible({ name: "local", baseURL: server.baseUrl })("test-model")), server];
}

/** Claude behind a Messages endpoint that streams each list of events in turn. */
async function claude(...streams: object[][]): Promise<[Model, unknown[]]> {
  const requests: unknown[] = [];
  const server = createServer(async (request, response) => {
    requests.push(await json(request));
    response.writeHead(200, { "content-type": "text/event-stream", connection: "close" });
    response.end(
      streams
        .shift()
        ?.map((event) => `data: ${JSON.stringify(event)}\n\n`)
        .join(""),
    );
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close());
  const baseURL = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  return [toModel(createAnthropic({ baseURL, apiKey: "test-key" })("claude-sonnet-4-5")), requests];
}

describe("with @ai-sdk/openai-compatible", () => {
  const half = chunk({ content: "Half" });

  test("streams text, aliases names and holds a conversation that a strict server accepts", async () => {
    const [model, server] = await compatible(
      ({ tools }) => ({ text: "Looking.", calls: [{ name: tools?.[0]?.function.name ?? "", args: { n: 1 } }] }),
      "Done.",
    );
    const onText = vi.fn();
    const answer = await ask(model, { tools: [toolSpec("crm.find")] }, { onText });
    expect(answer).toMatchObject({ calls: [{ name: "crm.find", args: { n: 1 } }], usage: { inputTokens: 100 } });
    expect(onText.mock.calls).toEqual([["Looking."]]);
    expect((await ask(model, { messages: historyAfter(answer), tools: [] })).text).toBe("Done.");
    expect(server.requests[0]?.messages[0]?.content).toBe("Stable.\n\nState.");
  });

  test("reports cut arguments", async () => {
    const [model] = await compatible({ calls: [{ name: "count", args: '{"n":' }], finish: "length" });
    expect(await ask(model)).toMatchObject({ cut: true, calls: [{ args: {}, malformed: expect.any(String) }] });
  });

  test.each<[string, ChatReply, object]>([
    ["a cut stream", { chunks: [half], ending: "end" }, { fault: "transient" }],
    ["a dropped stream", { chunks: [half], ending: "drop" }, { fault: "transient" }],
    [
      "an error part",
      { chunks: [half, { error: { message: "Broke" } }] },
      { message: expect.stringContaining("Broke") },
    ],
    ["429", { status: 429, headers: { "retry-after": "2" } }, { fault: "transient", retryAfterMs: 2000 }],
    ["401", { status: 401 }, { fault: "refused" }],
    ["an overflow", { status: 400, body: { error: { message: "prompt is too long" } } }, { fault: "overflow" }],
  ])("fails on %s", async (_, reply, expected) => {
    const [model] = await compatible(reply);
    await expect(ask(model)).rejects.toMatchObject({ name: "ModelError", ...expected });
  });

  test("knows an endpoint that is not there", async () => {
    const [model, server] = await compatible();
    await server.close();
    await expect(ask(model)).rejects.toMatchObject({ fault: "unreachable" });
  });

  test("closes the connection on abort", async () => {
    const [model, server] = await compatible({ chunks: [half], ending: "stall" });
    const controller = new AbortController();
    const reason = new Error("Cancelled.");
    await expect(ask(model, {}, { signal: controller.signal, onText: () => controller.abort(reason) })).rejects.toBe(
      reason,
    );
    await server.received[0]?.closed;
  });
});

describe("with @ai-sdk/anthropic", () => {
  const usage = { input_tokens: 10, cache_read_input_tokens: 60, cache_creation_input_tokens: 30 };
  const opening = { type: "message_start", message: { id: "m", usage } };
  const closing = [
    { type: "message_delta", delta: { stop_reason: "tool_use" }, usage: { output_tokens: 5 } },
    { type: "message_stop" },
  ];
  const block = (index: number, start: object, ...deltas: object[]) => [
    { type: "content_block_start", index, content_block: start },
    ...deltas.map((delta) => ({ type: "content_block_delta", index, delta })),
    { type: "content_block_stop", index },
  ];
  const thinking = block(
    0,
    { type: "thinking", thinking: "" },
    { type: "thinking_delta", thinking: "Hmm." },
    { type: "signature_delta", signature: "SIGNED" },
  );
  const call = block(
    1,
    { type: "tool_use", id: "toolu_1", name: "count" },
    { type: "input_json_delta", partial_json: '{"n":1}' },
  );
  const whole = [opening, ...thinking, ...call, ...closing];

  test("marks the stable prefix, counts cached tokens and returns signed thinking", async () => {
    const [model, requests] = await claude(whole, whole);
    const answer = await ask(model);
    expect(answer.usage).toEqual({ inputTokens: 100, outputTokens: 5, cacheReadTokens: 60, cacheCreationTokens: 30 });
    await ask(model, { messages: historyAfter(answer), promptCache: { ttl: "1h" } });
    expect(requests[1]).toMatchObject({
      cache_control: { type: "ephemeral", ttl: "1h" },
      system: [{ text: "Stable.", cache_control: { type: "ephemeral", ttl: "1h" } }, { text: "\n\nState." }],
      messages: [
        { role: "user" },
        {
          content: [
            { type: "thinking", thinking: "Hmm.", signature: "SIGNED" },
            { type: "tool_use", id: "ourcall00", input: { n: 1 } },
          ],
        },
        { content: [{ type: "tool_result", tool_use_id: "ourcall00" }] },
      ],
    });
  });

  test("keeps its thinking from another provider", async () => {
    const [model] = await claude(whole);
    const [other, server] = await compatible("Done.");
    await ask(other, { messages: historyAfter(await ask(model)) });
    expect(server.received[0]?.body).not.toMatch(/Hmm|SIGNED/);
  });

  test.each([
    ["with no finish", [opening, ...thinking]],
    ["with an error", [opening, { type: "error", error: { type: "overloaded_error", message: "Overloaded" } }]],
  ])("fails on a stream %s", async (_, events) => {
    const [model] = await claude(events);
    await expect(ask(model)).rejects.toMatchObject({ fault: "transient" });
  });
});

describe("any model", () => {
  const stuck: AiSdkLanguageModel = {
    specificationVersion: "v4",
    provider: "stuck",
    modelId: "stuck",
    doStream: async () => ({ stream: new ReadableStream() }),
  };

  test("times out on silence, even if it ignores its signal", async () => {
    await expect(ask(toModel(stuck, { idleTimeoutMs: 10 }))).rejects.toThrow("silent for 10 ms");
  });

  test("gets back the parts that v4 adds, and is not taken at its word when interrupted", async () => {
    const signed = { google: { thoughtSignature: "SIGNED" } };
    const file = { type: "reasoning-file", mediaType: "image/png" };
    const reasons = ["tool-calls", "interrupted"];
    const doStream = vi.fn(async (_options) => ({
      stream: [
        { type: "ping" },
        { type: "custom", kind: "google.note", providerMetadata: signed },
        { ...file, data: { type: "data", data: Uint8Array.of(1, 2, 3) }, providerMetadata: signed },
        { type: "tool-call", toolCallId: "a", toolName: "count", input: "{}" },
        { type: "finish", finishReason: { unified: reasons.shift() }, usage: { inputTokens: {}, outputTokens: {} } },
      ],
    }));
    const model = toModel({ ...stuck, doStream });
    await expect(ask(model, { messages: historyAfter(await ask(model)) })).rejects.toMatchObject({
      fault: "transient",
    });
    expect(doStream.mock.lastCall?.[0].prompt[2].content).toMatchObject([
      { type: "custom", kind: "google.note", providerOptions: signed },
      { ...file, data: { type: "data", data: "AQID" }, providerOptions: signed },
      { type: "tool-call" },
    ]);
  });

  test("is passed through if it is already ours", () => {
    const model = toModel(stuck);
    expect(toModel(model)).toBe(model);
  });

  test("is refused if it is no model, or follows an older specification", () => {
    expect(() => toModel("gpt-5" as never)).toThrow("not an AI SDK language model");
    expect(() => toModel({ ...stuck, specificationVersion: "v2" } as never)).toThrow("specification v2");
  });
});
