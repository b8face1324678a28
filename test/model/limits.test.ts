// A session against a provider's limits and its own: retries, fallback models, overflow and the session budget.
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import { ModelError, outcomeOfError } from "../../src/index.js";
import { chunk, startChatServer } from "../support/chat-server.js";
import { answering, chat, echoing, edges, failureOf, human, recording, rig, START, textsOf } from "../support/rig.js";

const call = (name, args = {}) => ({ name, args });
const usage = { inputTokens: 90, outputTokens: 10, cacheReadTokens: 0, cacheCreationTokens: 0 };
const EXCEEDED = { kind: "failed", exit: { code: "budget-exceeded" } };

async function endpoint(...replies) {
  const server = await startChatServer(...replies);
  onTestFinished(async () => {
    await server.close();
    expect(server.problems).toEqual([]);
  });
  return server;
}

describe("a failing provider", () => {
  const comeBackTomorrow = { status: 429, headers: { "retry-after": "86400" } };
  const settings = { model: "first", fallbackModels: ["second", "third"] };

  it("leaves nothing of a cut stream in the session, neither text nor call", async () => {
    const tool_calls = [{ index: 0, id: "a", function: { name: "pay", arguments: "{}" } }];
    const server = await endpoint({ chunks: [chunk({ content: "Half", tool_calls })], ending: "end" }, "Whole.");
    const pay = recording();
    const { workflow, sessions } = await rig({ main: chat(["pay"]) }).open({ env: server.env, tools: { pay } });
    expect((await workflow.send("s", { message: "hi" })).usage).toMatchObject({ inputTokens: 100 });
    expect([textsOf(await sessions.get("s"), "assistant"), pay.calls]).toEqual([["Whole."], []]);
  });

  it("gets its reasoning back from a runtime that only read it from the store", async () => {
    const server = await endpoint({ chunks: [chunk({ content: "One.", reasoning_content: "Hm\0." }, "stop")] }, "Two.");
    const site = rig({ main: chat() });
    for (const message of ["one", "two"]) await (await site.open({ env: server.env })).workflow.send("s", { message });
    expect(server.requests[1].messages[2]).toMatchObject({ content: "One.", reasoning_content: "Hm\0." });
  });

  it("gets back the reasoning of what it said at a park", async () => {
    const server = await endpoint({ chunks: [chunk({ content: "Waiting.", reasoning: "Hm." }, "stop")] }, "Still.");
    const site = rig({ main: { states: { review: { ...START, ...human("end") }, end: {} } } });
    const { workflow } = await site.open({ env: server.env });
    for (const message of ["one", "two"]) await workflow.send("s", { message });
    expect(server.requests[1].messages[2]).toMatchObject({ content: "Waiting.", reasoning: "Hm." });
  });

  it("gives way to the fallback models in order, with an event for each, and is tried first again", async () => {
    const server = await endpoint(comeBackTomorrow, comeBackTomorrow, "From the third.", "From the first.");
    const events = [];
    const onEvent = (event) => events.push(event);
    const { workflow } = await rig({ main: chat([], { settings }) }).open({ env: server.env, onEvent });
    expect((await workflow.send("s", { message: "one" })).reply).toBe("From the third.");
    await workflow.send("s", { message: "two" });

    expect(server.requests.map(({ model }) => model)).toEqual(["first", "second", "third", "first"]);
    expect(events.filter(({ type }) => type === "model-fallback" || type === "model-usage")).toMatchObject([
      { sessionId: "s", from: "first", to: "second" },
      { from: "second", to: "third" },
      { model: "third" },
      { model: "first" },
    ]);
  });

  it("fails the turn when the last model does, and the next message works", async () => {
    const server = await endpoint(comeBackTomorrow, comeBackTomorrow, comeBackTomorrow, "Back.");
    const { workflow } = await rig({ main: chat([], { settings }) }).open({ env: server.env });
    expect(outcomeOfError(await failureOf(workflow.send("s", { message: "one" }))).exit.code).toBe("turn-error");
    expect((await workflow.send("s", { message: "two" })).reply).toBe("Back.");
  });
});

/** Refuses a request over `chars` characters, as a provider does. */
function withWindow(chars, answer) {
  return answering((request) => {
    if (JSON.stringify(request.messages).length > chars) throw new ModelError("overflow", "The prompt is too long.");
    return request.asker.purpose === "summary" ? "THE SUMMARY" : answer(request);
  });
}

describe("an overflow", () => {
  it("is summarised between exchanges, without tools, and the stored history stays whole", async () => {
    let rounds = 0;
    const model = withWindow(6000, () =>
      ++rounds > 12 ? "Done." : { calls: [call("read", { page: 2 * rounds }), call("read", { page: 2 * rounds + 1 })] },
    );
    const tools = { read: recording(() => "r".repeat(500)) };
    const site = rig({ main: chat(["read"]) });
    const { workflow, sessions } = await site.open({ model, tools });
    expect((await workflow.send("s", { message: "go" })).reply).toBe("Done.");

    const summaries = model.requests.filter(({ asker }) => asker.purpose === "summary");
    expect(summaries.length).toBeGreaterThan(1);
    expect(summaries.flatMap((request) => request.tools)).toEqual([]);
    expect(textsOf(await sessions.get("s"), "tool")).toEqual(Array(24).fill("r".repeat(500)));

    const later = echoing();
    await (await site.open({ model: later, tools })).workflow.send("s", { message: "more" });
    expect(JSON.stringify(later.requests[0].messages.slice(0, 2))).toContain("THE SUMMARY");
  });

  it("is got over when one result alone is larger than the window", async () => {
    const model = withWindow(6000, ({ messages }) =>
      messages[1]?.text === "go" ? { calls: [call("read")] } : "Done.",
    );
    const read = recording(() => "😀".repeat(20_000));
    const { workflow } = await rig({ main: chat(["read"]) }).open({ model, tools: { read } });
    expect((await workflow.send("s", { message: "go" })).reply).toBe("Done.");
    expect(model.requests.every(({ messages }) => messages.every(({ text }) => text.isWellFormed()))).toBe(true);
  });

  it("leaves what was summarised where the agent can search it", async () => {
    const model = withWindow(6000, ({ messages }) => {
      const { role, text } = messages.at(-1);
      if (role === "tool") return text;
      return {
        calls: [text === "go" ? call("read") : call("grep", { pattern: "ID-7", path: "conversation_history" })],
      };
    });
    const read = recording(() => `${"filler ".repeat(2000)}ID-7731`);
    const { workflow } = await rig({ main: chat(["read"]) }).open({ model, tools: { read } });
    expect((await workflow.send("s", { message: "go" })).reply).toContain("ID-7731");
  });

  it("leaves a person's new message word for word, however large its share", async () => {
    const model = withWindow(3000, ({ messages }) => `heard ${messages.at(-1).text}`);
    const { workflow } = await rig({ main: chat() }).open({ model });
    await workflow.send("s", { message: "1".repeat(900) });
    expect((await workflow.send("s", { message: "2".repeat(1500) })).reply).toBe(`heard ${"2".repeat(1500)}`);
  });

  it("asks for a shorter summary after one that is cut off or empty", async () => {
    const summaries = [{ text: "HALF", cut: true }, "", "WHOLE"];
    const model = answering(({ asker, messages }) => {
      if (asker.purpose === "summary") return summaries.shift();
      const { text } = messages.at(-1);
      return text === "go" ? Promise.reject(new ModelError("overflow", "Too long.")) : text;
    });
    const { workflow } = await rig({ main: chat() }).open({ model });
    expect((await workflow.send("s", { message: "go" })).reply).toContain("WHOLE");
    expect(new Set(model.requests.slice(1, 4).map(({ system }) => system.state)).size).toBe(3);
  });

  it("fails the turn when nothing is left to summarise", async () => {
    const model = answering(({ asker }) =>
      asker.purpose === "summary" ? "Short." : Promise.reject(new ModelError("overflow", "The prompt is too long.")),
    );
    const { workflow } = await rig({ main: chat() }).open({ model });
    await expect(workflow.send("s", { message: "go" })).rejects.toThrow("too long");
    expect(model.requests).toHaveLength(3);
  });

  it("does not hide the answer of a child that was parked at the time", async () => {
    const child = { states: { review: { ...START, ...human("done") }, done: {} } };
    const model = withWindow(6000, ({ asker, messages }) => {
      if (asker.workflow === "child") return "THE CHILD'S ANSWER";
      return messages.at(-1).text === "go" ? { calls: [call("archmax_workflow_child")] } : "Noted.";
    });
    const { workflow } = await rig({ main: chat(["archmax_workflow_child"]), child }).open({ model });
    await workflow.send("s", { message: "go" });
    for (const digit of "123") await workflow.reply("s", digit.repeat(2500));
    await workflow.decide("s", { target: "done" });
    expect(JSON.stringify(model.requests.at(-1).messages)).toContain("THE CHILD'S ANSWER");
  });
});

describe("the session budget", () => {
  const busy = (reported) =>
    answering(({ messages }) => ({ calls: [call("glob", { pattern: `${messages.length}*` })], usage: reported }));

  it.each([
    [{ maxModelCalls: 3 }, 3],
    [{ maxTokens: 250 }, 3],
    [{ maxCostUsd: 0.35 }, 4],
  ])("of %o ends the session after %i calls, for good and past on_error", async (budget, calls) => {
    const site = rig({ main: { budget, states: { talk: { ...START, on_error: "sorry" }, sorry: {} } } });
    const options = { model: busy(usage), pricing: { input: 1000, output: 1000 } };
    for (const message of ["one", "two"]) {
      const { workflow } = await site.open(options);
      expect(await workflow.send("s", { message })).toMatchObject({ ...EXCEEDED, state: "talk" });
    }
    expect(options.model.requests).toHaveLength(calls);
  });

  it("runs out although the provider reports no usage", async () => {
    const { workflow } = await rig({ main: chat([], { budget: { maxTokens: 20_000 } }) }).open({ model: busy() });
    const outcome = await workflow.send("s", { message: "go" });
    expect(outcome).toMatchObject(EXCEEDED);
    expect(outcome.usage).toBeUndefined();
  });

  it("counts a grader's calls", async () => {
    const grade = { ...START, type: "grader", instructions: "Judge.", transitions: edges("end"), on_error: "end" };
    const model = busy(usage);
    const { workflow } = await rig({ main: { budget: { maxModelCalls: 2 }, states: { grade, end: {} } } }).open({
      model,
    });
    expect(await workflow.send("s", { message: "go" })).toMatchObject({ ...EXCEEDED, state: "grade" });
    expect(model.requests).toHaveLength(2);
  });

  it("counts summaries", async () => {
    const model = withWindow(3000, () => "Noted.");
    const { workflow } = await rig({ main: chat([], { budget: { maxModelCalls: 2 } }) }).open({ model });
    await workflow.send("s", { message: "1".repeat(2600) });
    expect(await workflow.send("s", { message: "2".repeat(500) })).toMatchObject(EXCEEDED);
    expect(model.requests.at(-1).asker.purpose).toBe("summary");
  });

  it.each([
    ["the agent", Array(6).fill(call("archmax_workflow_child"))],
    [
      "a script that swallows their errors",
      [
        call("archmax_eval", {
          code: "for (let n = 0; n < 6; n++) await tools.archmax_workflow_child().catch(() => {})",
        }),
      ],
    ],
  ])("is shared by the children of %s", async (_, calls) => {
    const model = answering(({ asker }) => ({ calls: asker.workflow === "main" ? calls : [call("ls")], usage }));
    const site = rig({ main: chat(["archmax_workflow_child"], { budget: { maxModelCalls: 7 } }), child: chat() });
    const { workflow, sessions } = await site.open({ model });
    expect(await workflow.send("s", { message: "go" })).toMatchObject({ ...EXCEEDED, usage: { inputTokens: 630 } });
    expect(model.requests).toHaveLength(7);
    expect(await sessions.list({ statuses: ["running"] })).toEqual([]);
  });

  it("counts what children had spent before an interruption", async () => {
    const site = rig({ main: chat(["archmax_workflow_child"], { budget: { maxModelCalls: 17 } }), child: chat() });
    let [answered, hanging] = [0, 0];
    const answer = ({ asker }) => {
      answered++;
      return { calls: asker.workflow === "main" ? Array(4).fill(call("archmax_workflow_child")) : [call("ls")] };
    };
    const first = await site.open({
      model: answering((request) =>
        request.messages.length < 8 ? answer(request) : new Promise(() => ++hanging === 4 && first.stop()),
      ),
    });
    await failureOf(first.workflow.send("s", { message: "go" }));

    // One child is slow to be taken up again, and the others must count what it has spent all the same.
    const { workflow, runtime } = await site.open({ model: answering(answer) });
    const { claim } = runtime.store;
    vi.spyOn(runtime.store, "claim").mockImplementation(async (sessionId, options) => {
      if (sessionId === "s~1") await sleep(100);
      return claim(sessionId, options);
    });
    expect(await workflow.resume("s")).toMatchObject(EXCEEDED);
    expect(answered).toBe(17);
  });

  it("cannot be in dollars without prices", async () => {
    const error = await failureOf(rig({ main: chat([], { budget: { maxCostUsd: 1 } }) }).open());
    expect([error.name, error.message]).toEqual(["WorkflowLoadError", expect.stringContaining("maxCostUsd")]);
  });
});
