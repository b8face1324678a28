// Model ids, options and prices, and what happens when a provider refuses.
import { describe, expect, it, onTestFinished } from "vitest";
import { createAgent, ModelNotConfiguredError } from "../../src/index.js";
import { edges, flow, manual } from "../support/flow.js";
import { startProviders } from "../support/provider-server.mjs";
import { workspace } from "../support/workspace.js";

const states = { a: { ...manual, transitions: edges("b") }, b: {} };
const moveOn = ({ state }) =>
  state === "a" ? { calls: [{ name: "archmax_advance", args: { to: "b", reason: "r" } }] } : { text: "Done." };

async function using(model: string, { document = {}, env = {}, think = moveOn, rules = {}, ...options } = {}) {
  const providers = await startProviders(think, rules);
  onTestFinished(providers.close);
  const endpoint = model.includes("/") ? {} : { ARCHMAX_API_BASE_URL: providers.url, ARCHMAX_API_KEY: "endpoint-key" };
  const settings = { ...providers.env, ...endpoint, ARCHMAX_MODEL: model, ...env };
  return {
    ...providers,
    ...(await flow({ states, ...document }, { model: undefined, env: settings, ...options })),
    settings,
  };
}

describe("an id that cannot be used", () => {
  it.each([
    ["anthropic/claude-opus-5-5", { ANTHROPIC_API_KEY: " " }, "Set ANTHROPIC_API_KEY"],
    ["openai/gpt-6", { OPENAI_API_KEY: undefined }, "Set OPENAI_API_KEY"],
    ["google/gemini-3-pro", { GOOGLE_GENERATIVE_AI_API_KEY: "" }, "Set GOOGLE_GENERATIVE_AI_API_KEY"],
    ["mistral/large", {}, "names the provider 'mistral', which is not built in. Write it as anthropic/<model>"],
    ["a/b", { ARCHMAX_MODEL: "gpt-6" }, "'gpt-6' names no provider"],
    ["a/b", { ARCHMAX_MODEL: undefined }, "Set ARCHMAX_MODEL"],
  ])("%s with %j is refused before anything is stored", async (model, env, message) => {
    const { send, agent } = await using(model, { env });
    await expect(send()).rejects.toThrow(ModelNotConfiguredError);
    await expect(send()).rejects.toThrow(message);
    expect(await agent.sessions.get("s")).toBeUndefined();
  });
});

describe("modelOptions", () => {
  const options = (providerOptions: object) => ({
    settings: { modelOptions: { reasoningEffort: "low", maxTokens: 500, parallelToolCalls: false, providerOptions } },
    states: { ...states, b: { modelOptions: { reasoningEffort: "high" } } },
  });

  it.each([
    [
      "anthropic/claude-opus-5-5",
      { anthropic: { inferenceGeo: "us" } },
      {
        output_config: { effort: "high" },
        max_tokens: 500,
        tool_choice: { disable_parallel_tool_use: true },
        inference_geo: "us",
      },
    ],
    [
      "openai/gpt-6",
      { openai: { user: "u" } },
      { reasoning: { effort: "high" }, max_output_tokens: 500, parallel_tool_calls: false, user: "u", store: false },
    ],
    [
      "google/gemini-3-pro",
      { google: { thinkingConfig: { includeThoughts: true } } },
      { generationConfig: { maxOutputTokens: 500, thinkingConfig: { thinkingLevel: "high", includeThoughts: true } } },
    ],
    ["local", { top_k: 5 }, { reasoning_effort: "high", max_tokens: 500, parallel_tool_calls: false, top_k: 5 }],
  ])("reach %s, a state's over the workflow's, with the headers", async (model, providerOptions, body) => {
    const env = { ARCHMAX_API_HEADERS: '{"X-Team": "support"}' };
    const { send, accepted } = await using(model, { document: options(providerOptions), env });
    await send();
    expect(JSON.stringify(accepted[0].body)).toContain('"low"');
    expect(accepted[1]).toMatchObject({ body, headers: { "x-team": "support" } });
  });

  it.each([
    ["Unsupported value: 'reasoning.effort' does not support 'low'.", "modelOptions.reasoningEffort"],
    ["Unknown parameter: 'user'.", "modelOptions.providerOptions"],
  ])("that are refused with %j are named, and the session goes on", async (message, option) => {
    const think = (request) => (refused.length === 0 ? { status: 400, message } : moveOn(request));
    const { send, refused } = await using("openai/gpt-6", { document: options({ openai: { user: "u" } }), think });
    await expect(send()).rejects.toThrow(`${message} Change or remove ${option}.`);
    expect((await send()).reply).toBe("Done.");
  });

  it("that a provider's package leaves out draw one warning", async () => {
    const { send, events } = await using("openai/gpt-6", { env: { ARCHMAX_TEMPERATURE: "0.2" } });
    await send();
    const warnings = events.flatMap((event) => (event.type === "warning" ? event.message : []));
    expect(warnings).toEqual([expect.stringMatching(/'gpt-6' does not take .*ARCHMAX_TEMPERATURE/)]);
  });

  it("that a provider's package refuses are named too", async () => {
    const { send } = await using("anthropic/claude-opus-5-5", { document: options({ anthropic: { speed: "warp" } }) });
    await expect(send()).rejects.toThrow("Change or remove modelOptions.providerOptions.");
  });
});

describe("a refusal", () => {
  it("that names /v1/responses switches the endpoint for good, in the next process too", async () => {
    const document = { settings: { modelOptions: { providerOptions: { service_tier: "flex" } } } };
    const first = await using("gpt-5.6", { rules: { wantsResponses: true }, document });
    await first.send();
    await first.send(undefined, "other");
    await first.agent.close();
    const agent = await createAgent({ workflow: "main", workspace: { rootDir: first.rootDir }, env: first.settings });
    onTestFinished(() => agent.close());
    expect((await agent.workflow.send("s", { message: "Again." })).reply).toBe("Done.");
    expect(first.refused).toHaveLength(1);
    expect(first.accepted.at(-1)).toMatchObject({
      api: "responses",
      body: { service_tier: "flex", include: ["reasoning.encrypted_content"] },
      headers: { authorization: "Bearer endpoint-key" },
    });
  });

  it("of a later system message has the state sent in the system prompt from then on", async () => {
    const { send, refused, accepted } = await using("anthropic/claude-opus-7", {
      rules: { takesSystemMessages: false },
    });
    await send();
    await send(undefined, "other");
    expect(refused).toEqual(["role 'system' is not supported here"]);
    expect(accepted.map(({ state }) => state)).toEqual(["a", "b", "a", "b"]);
  });

  it.each(["anthropic/claude-opus-5-5", "openai/gpt-6", "google/gemini-3-pro", "gateway"])(
    "of reasoning that looked sound costs %s one request, once",
    async (model) => {
      const { send, rules, refused, accepted } = await using(model);
      await send();
      rules.account = "another";
      await send();
      expect((await send()).reply).toBe("Done.");
      expect([refused.length, accepted.at(-1).signatures.length]).toEqual([1, 1]);
    },
  );

  it("does not repeat the key, and a redirect is not followed", async () => {
    const failures = [
      { status: 401, message: "Bad key anthropic-key" },
      { status: 307, message: "", headers: { location: "/v1/messages" } },
    ];
    const { send, refused } = await using("anthropic/claude-opus-5-5", { think: () => failures[refused.length] });
    await expect(send()).rejects.toThrow("Bad key [key]. Check the API key.");
    await expect(send()).rejects.toThrow("Redirects are not followed");
  });
});

describe("pricing", () => {
  const perToken = (dollars: number) => ({ input: dollars * 1e6, output: 0 });
  const document = { states: { ...states, b: { model: "openai/gpt-6" } } };

  it("is by model id, with or without the provider, and else the default", async () => {
    for (const pricing of [
      { "anthropic/claude-opus-5-5": perToken(1), default: perToken(2) },
      { "claude-opus-5-5": perToken(1), "gpt-6": perToken(2) },
    ]) {
      const { send } = await using("anthropic/claude-opus-5-5", { document, pricing });
      expect((await send()).usage?.costUsd).toBe(300);
    }
  });

  it("that leaves a model out does not let it slip a cost budget", async () => {
    const { send, accepted } = await using("anthropic/claude-opus-5-5", {
      document: { ...document, budget: { maxCostUsd: 1000 } },
      pricing: { "claude-opus-5-5": perToken(1) },
    });
    await expect(send()).rejects.toThrow("the model 'openai/gpt-6' has no price");
    expect(accepted).toHaveLength(1);
  });

  it.each([{}, { input: 1 }, { a: { input: 1, output: "2" } }])("cannot be %j", async (pricing) => {
    await expect(createAgent({ workspace: { rootDir: workspace() }, pricing })).rejects.toThrow("pricing must be");
  });
});
