import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { type ChatReply, type ChatServer, chunk, startChatServer, textOf } from "../../../test/support/chat-server.js";
import { ask, historyAfter, modelRequest, toolSpec } from "../../../test/support/model-request.js";
import { readModelSettings } from "../environment.js";
import type { Model, ModelMessage } from "../port.js";
import { modelNamed } from "../providers.js";

let server: ChatServer;
beforeEach(async () => {
  server = await startChatServer();
});
afterEach(async () => {
  vi.unstubAllEnvs();
  await server.close();
  expect(server.problems).toEqual([]);
});

function model(env: Record<string, string> = {}): Model {
  return modelNamed(undefined, readModelSettings({ ...server.env, ...env }), {});
}

describe("the request", () => {
  test("carries the key, the settings and one system message, and nothing about the asker", async () => {
    server.reply("Hi.");
    const env = { ARCHMAX_TEMPERATURE: "0", ARCHMAX_MAX_TOKENS: "50", ARCHMAX_API_BASE_URL: `${server.baseUrl}/?v=1` };
    expect(await ask(model(env), { tools: [] })).toEqual({
      text: "Hi.",
      calls: [],
      usage: { inputTokens: 100, outputTokens: 10, cacheReadTokens: 0, cacheCreationTokens: 0 },
    });
    expect(server.received[0]).toMatchObject({
      url: "/v1/chat/completions?v=1",
      headers: { authorization: "Bearer test-key" },
    });
    expect(server.requests[0]).toEqual({
      model: "test-model",
      temperature: 0,
      max_tokens: 50,
      stream: true,
      stream_options: { include_usage: true },
      messages: [
        { role: "system", content: "Stable.\n\nState." },
        { role: "user", content: "Hello." },
      ],
    });
  });

  test("names the output limit as OpenAI's reasoning models want it", async () => {
    server.reply("Hi.");
    await ask(model({ ARCHMAX_MODEL: "gpt-5-mini", ARCHMAX_MAX_TOKENS: "50" }));
    expect([server.requests[0]?.max_completion_tokens, server.requests[0]?.max_tokens]).toEqual([50, undefined]);
  });

  test.each([
    ["stream_options", { error: { message: "Unrecognized request argument supplied: stream_options" } }],
    ["stream_options", { detail: [{ loc: ["body", "stream_options"], msg: "Extra inputs are not permitted" }] }],
    ["cache_control", { message: "cache_control: Extra inputs are not permitted" }],
    ["max_tokens", { error: "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead." }],
  ])("goes without %s once the server has refused it by name", async (field, body) => {
    server.replyWith((request) => (field in request ? { status: 400, body } : "Hi."));
    const fussy = model({ ARCHMAX_MODEL: "claude-x", ARCHMAX_MAX_TOKENS: "50" });
    expect([(await ask(fussy)).text, (await ask(fussy)).text]).toEqual(["Hi.", "Hi."]);
    expect(server.requests.map((request) => request.max_tokens ?? request.max_completion_tokens)).toEqual([50, 50, 50]);
  });

  test("is not repeated for a refusal of a field that it does not hold", async () => {
    server.reply({ status: 400, body: "Unknown field cache_control" });
    await expect(ask(model())).rejects.toThrow("Unknown field");
  });

  test("asks for no stream when streaming is off", async () => {
    server.reply({ text: "Hi.", calls: [{ name: "count" }, { name: "count" }] });
    const onText = vi.fn();
    const answer = await ask(model({ ARCHMAX_STREAMING: "0" }), {}, { onText });
    expect([answer.calls.length, onText.mock.calls]).toEqual([2, [["Hi."]]]);
    expect(server.requests[0]).not.toHaveProperty("stream_options");
  });

  test("holds no blank text and no half characters", async () => {
    server.reply("Hi.");
    const messages: ModelMessage[] = [
      { role: "user", text: "" },
      { role: "assistant", text: " ", calls: [] },
      { role: "user", text: "a\ud83d 😀 \\ud83d" },
      { role: "assistant", text: "", calls: [{ id: "abcdefghi", name: "count", args: { "\udc00": "\ud800" } }] },
      { role: "tool", id: "abcdefghi", tool: "count", text: "" },
    ];
    await ask(model(), { messages });
    expect(textOf(server.requests[0]?.messages[3])).toBe("a\ufffd 😀 \\ud83d");
    expect(server.requests[0]?.messages[4]?.tool_calls?.[0]?.function.arguments).toBe('{"\ufffd":"\ufffd"}');
  });

  test("aliases odd tool names, also once the tool is no longer offered", async () => {
    const names = ["crm.find", "crm/find", `${"x".repeat(70)}a`, `${"x".repeat(70)}b`];
    server.reply((request) => ({ calls: request.tools?.map((tool) => ({ name: tool.function.name })) }));
    const answer = await ask(model(), { tools: names.map(toolSpec) });
    expect(answer.calls.map((call) => call.name)).toEqual(names);

    server.reply((request) => ({ calls: [{ name: request.messages[2]?.tool_calls?.[0]?.function.name ?? "" }] }));
    expect((await ask(model(), { messages: historyAfter(answer) })).calls[0]?.name).toBe("crm.find");
  });

  test("marks the stable prefix for Claude, and extends the last request on the same connection", async () => {
    server.reply({ calls: [{ name: "count" }] }, "Done.");
    const env = { ARCHMAX_MODEL: "anthropic/claude-x", ARCHMAX_PROMPT_CACHE_TTL: "1h" };
    await ask(model(env), { messages: historyAfter(await ask(model(env))) });
    const [first, second] = server.received;
    expect(server.requests[0]?.messages[0]?.content).toEqual([
      { type: "text", text: "Stable.", cache_control: { type: "ephemeral", ttl: "1h" } },
      { type: "text", text: "\n\nState." },
    ]);
    expect(second?.body.slice(0, (first?.body.length ?? 0) - 2)).toBe(first?.body.slice(0, -2));
    expect(second?.port).toBe(first?.port);
  });

  test("has Claude cache the whole conversation, unless nothing will follow it", async () => {
    server.replyWith(() => "Hi.");
    const claude = model({ ARCHMAX_MODEL: "claude-x" });
    await ask(claude);
    await ask(claude, { asker: { ...modelRequest().asker, purpose: "summary" } });
    await ask(model());
    expect(server.requests.map((sent) => sent.cache_control)).toEqual([{ type: "ephemeral" }, undefined, undefined]);
  });

  test("returns thinking that came as content, and blocks that came together as they were", async () => {
    const text = (words: string) => ({ type: "text", text: words });
    const thinking = (words: string) => ({ type: "thinking", thinking: [text(words)] });
    const reasoning_details = ["A", "B"].map((summary) => ({ type: "reasoning.summary", summary, index: 0 }));
    const tool_calls = [{ function: { name: "count" } }];
    const chunks = [
      chunk({ content: [thinking("Hm")], reasoning_details }),
      chunk({ content: [thinking("m."), text("So")] }),
      chunk({ content: ".", tool_calls }, "tool_calls"),
    ];
    server.reply({ chunks }, "Done.");
    await ask(model(), { messages: historyAfter(await ask(model())) });
    expect(server.requests[1]?.messages[2]).toMatchObject({
      content: [thinking("Hmm."), text("So.")],
      reasoning_details,
    });
  });

  test("lets the workflow outrank the environment on caching", async () => {
    server.replyWith(() => "Hi.");
    const claude = model({ ARCHMAX_MODEL: "claude-x", ARCHMAX_PROMPT_CACHE: "0" });
    const { system } = modelRequest();
    await ask(claude, { system });
    await ask(claude, { system, promptCache: { enabled: true } });
    expect(server.received.map(({ body }) => body.includes("cache_control"))).toEqual([false, true]);
  });

  test("returns reasoning and signatures, with the provider's id only where they refer to it", async () => {
    const extra_content = { google: { thought_signature: "SIGNED" } };
    const sealed = { type: "reasoning.encrypted", id: "tool_count_1", data: "SEALED" };
    const thought = { type: "reasoning.text", index: 0 };
    const call = (index: number, id: string) => ({ index, id, function: { name: "count", arguments: "{}" } });
    const chunks = [
      chunk({ reasoning_content: "Hm", reasoning: "A", reasoning_details: [{ ...thought, text: "One" }] }),
      chunk({ reasoning_content: "m.", reasoning: null, reasoning_details: [{ ...thought, text: " two" }] }),
      chunk({ reasoning_details: [{ ...thought, signature: "S" }, sealed] }),
      chunk({ tool_calls: [call(0, "tool_count_1"), { ...call(1, "other"), extra_content }] }, "tool_calls"),
    ];
    server.reply({ chunks }, "Done.");
    await ask(model(), { messages: historyAfter(await ask(model())) });
    expect(server.requests[1]?.messages.slice(2)).toMatchObject([
      {
        reasoning_content: "Hmm.",
        reasoning: "A",
        reasoning_details: [{ ...thought, text: "One two", signature: "S" }, sealed],
        tool_calls: [{ id: "tool_count_1" }, { id: "ourcall01", extra_content }],
      },
      { tool_call_id: "tool_count_1" },
      { tool_call_id: "ourcall01" },
    ]);
  });
});

test("a character split between two chunks is read whole", async () => {
  const bytes = Buffer.from(`data: ${JSON.stringify(chunk({ content: "é😀" }, "stop"))}\n\n`);
  server.reply({
    write(response) {
      for (const byte of bytes) response.write(Buffer.of(byte));
      response.end();
    },
  });
  expect((await ask(model())).text).toBe("é😀");
});

describe("a failure", () => {
  const half = chunk({ content: "Half" });

  test.each<[string, ChatReply, string]>([
    ["a stream that ends early", { chunks: [half], ending: "end" }, "before it was finished"],
    ["a stream with no finish reason", { chunks: [half] }, "before it was finished"],
    ["a dropped stream", { chunks: [half], ending: "drop" }, "dropped"],
    ["a connection dropped before any answer", { write: (response) => response.destroy() }, "dropped"],
    ["an error chunk", { chunks: [half, { error: { code: 400, message: "Upstream broke" } }] }, "Upstream broke"],
    ["an error as the finish reason", { chunks: [half, chunk({}, "error")] }, "'error'"],
    ["an error document with status 200", { status: 200, body: { error: "Busy" } }, "Busy"],
    ["a page with status 200", { status: 200, body: "<html><h1>Sign in</h1></html>" }, "Sign in"],
    ["an empty 200", { status: 200, body: "" }, "before it was finished"],
    ["status 503", { status: 503, body: "" }, "HTTP 503"],
  ])("is transient for %s", async (_, reply, words) => {
    server.reply(reply);
    await expect(ask(model())).rejects.toMatchObject({ fault: "transient", message: expect.stringContaining(words) });
  });

  test.each<[string, ChatReply]>([
    ["no response", { write() {} }],
    ["a stalled stream", { chunks: [half], ending: "stall" }],
    [
      "a stream of nothing but comments",
      {
        write(response) {
          const timer = setInterval(() => response.write(": waiting\n\n"), 5);
          response.on("close", () => clearInterval(timer));
        },
      },
    ],
  ])("is silence for %s", async (_, reply) => {
    server.reply(reply);
    await expect(ask(model({ ARCHMAX_IDLE_TIMEOUT_MS: "50" }))).rejects.toThrow(/silent for 50 ms/);
  });

  test("does not void an answer that had finished", async () => {
    server.reply({ chunks: [chunk({ content: "Whole." }, "stop")], ending: "drop" });
    expect(await ask(model())).toEqual({ text: "Whole.", calls: [] });
  });

  test("does not follow from a server that leaves its response open after [DONE]", async () => {
    const events = `data: ${JSON.stringify(chunk({ content: "Whole." }, "stop"))}\n\ndata: [DONE]\n\n`;
    server.reply({ write: (response) => response.write(events) });
    expect((await ask(model())).text).toBe("Whole.");
    await server.received[0]?.closed;
  });

  test("carries Retry-After, and never the key", async () => {
    server.reply({ status: 429, headers: { "retry-after": "2" }, body: { error: { message: "Slow down, test-key" } } });
    await expect(ask(model())).rejects.toMatchObject({
      retryAfterMs: 2000,
      message: "The model provider answered HTTP 429: Slow down, [key].",
    });
  });

  test("is a refusal for a redirect, which is not followed", async () => {
    server.reply({ status: 307, headers: { location: `${server.baseUrl}/chat/completions` } });
    await expect(ask(model())).rejects.toMatchObject({ fault: "refused" });
    expect(server.requests).toHaveLength(1);
  });

  test("names the URL when nothing listens there", async () => {
    await server.close();
    await expect(ask(model())).rejects.toMatchObject({
      fault: "unreachable",
      message: expect.stringContaining(server.baseUrl),
    });
  });

  test("is the signal's reason on abort, and the connection closes", async () => {
    const controller = new AbortController();
    const reason = new Error("Cancelled.");
    server.reply({ chunks: [half], ending: "stall" });
    await expect(ask(model(), {}, { signal: controller.signal, onText: () => controller.abort(reason) })).rejects.toBe(
      reason,
    );
    await server.received[0]?.closed;
  });
});

describe("a proxy", () => {
  test.each([
    ["", 2],
    ["127.0.0.1", 0],
  ])("with NO_PROXY '%s' carries %i requests", async (exempt, carried) => {
    const proxy = await startChatServer("Hi.", "Hi.");
    server.reply("Hi.", "Hi.");
    vi.stubEnv("http_proxy", new URL(proxy.baseUrl).origin);
    vi.stubEnv("no_proxy", exempt);
    vi.stubEnv("NO_PROXY", exempt);
    await ask(model());
    await ask(model());
    await proxy.close();
    expect(proxy.received.map(({ url }) => url)).toEqual(Array(carried).fill(`${server.baseUrl}/chat/completions`));
    expect(server.requests).toHaveLength(2 - carried);
  });
});
