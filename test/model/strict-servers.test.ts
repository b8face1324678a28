// What local servers and small models get wrong, through a whole turn. `npm run test:llama` meets the real server.
import { expect, onTestFinished, test } from "vitest";
import { type ChatRequest, chunk, startChatServer, textOf } from "../support/chat-server.js";
import { chat, recording, rig } from "../support/rig.js";

async function desk(allow: unknown[] = ["refund"], root = {}) {
  const server = await startChatServer();
  onTestFinished(async () => {
    await server.close();
    expect(server.problems).toEqual([]);
  });
  const refund = Object.assign(recording(), { inputSchema: { properties: { amount: { type: "number" } } } });
  const events: string[] = [];
  const onEvent = ({ type }) => events.push(type);
  const { workflow } = await rig({ main: chat(allow, root) }).open({ env: server.env, tools: { refund }, onEvent });
  return { server, refund, events, send: (message = "Go.") => workflow.send("s", { message }) };
}

test("a guard sees a number that was written as a string as the number", async () => {
  const { server, refund, send } = await desk(["refund"], {
    tools: { forbid_always: [{ tool: "refund", args: { amount: [500] } }] },
  });
  server.reply({ calls: ["5e2", "40"].map((amount) => ({ name: "refund", args: { amount } })) }, "Done.");
  await send();
  expect(refund.calls.map(({ input }) => input)).toEqual([{ amount: 40 }]);
});

test("a call written as text is asked for again, and the third in a row fails the state", async () => {
  const { server, refund, send } = await desk();
  server.replyWith(() => '<tool_call>{"name":"refund","arguments":{}}</tool_call>');
  expect(await send()).toMatchObject({ kind: "rejected", reply: "" });
  expect([server.requests.length, refund.calls]).toEqual([3, []]);
  expect(server.received[1]?.body).toContain("Make a real tool call");
});

test("a kept connection that the server has dropped is replaced without a retry, but only once", async () => {
  const { server, events, send } = await desk();
  const drop = { write: (response) => response.destroy() };
  server.reply("One.", drop, "Two.", drop, drop, "Three.");
  await send();
  expect([(await send()).reply, events.includes("model-retry")]).toEqual(["Two.", false]);
  expect([(await send()).reply, events.includes("model-retry")]).toEqual(["Three.", true]);
});

test.each([400, 500])("one call to a message is learnt from a refusal with status %i", async (status) => {
  const { server, events, send } = await desk();
  server.reply({ text: "Both.", calls: [{ name: "refund" }, { name: "refund" }] });
  server.replyWith(({ messages }) =>
    messages.some(({ tool_calls: calls = [] }) => calls.length > 1)
      ? { status, body: { error: { message: "This model only supports single tool-calls at once!" } } }
      : "Done.",
  );
  expect([(await send()).reply, (await send()).reply]).toEqual(["Both.\n\nDone.", "Done."]);
  expect(server.requests.map((request) => request.parallel_tool_calls)).toEqual([undefined, undefined, false, false]);
  expect(events).not.toContain("model-retry");
});

/** Answers as Ollama does: it drops the oldest messages that do not fit, and reports the tokens that it kept. */
function ollama(context: number, given: string[], fingerprint = "fp_ollama") {
  const tokensIn = (texts: string[]) => Math.ceil(texts.join("").length / 3);
  return ({ model, messages }: ChatRequest) => {
    const [system, ...rest] = messages.map(textOf);
    while (rest.length > 1 && tokensIn([system, ...rest]) > context) rest.shift();
    const isSummary = /summary/i.test(system.slice(0, 300));
    if (!isSummary) given.push(rest.join());
    const usage = { prompt_tokens: Math.min(context, tokensIn([system, ...rest])), completion_tokens: 1 };
    const delta = { content: isSummary ? "It is about FIRST." : `Answer ${given.length}.` };
    return { chunks: [{ ...chunk(delta, "stop"), model, system_fingerprint: fingerprint, usage }] };
  };
}

test("no answer stands for which Ollama dropped a message, and a conversation that fits is left alone", async () => {
  const { server, events, send } = await desk();
  const given: string[] = [];
  server.replyWith(ollama(4096, given));
  await send("FIRST");
  for (let turn = 0; turn < 12; turn++) {
    const { reply } = await send("It is bent and so on. ".repeat(50));
    expect([reply, given.at(-1)]).toEqual([`Answer ${given.length}.`, expect.stringContaining("FIRST")]);
    expect(events.includes("summarised")).toBe(given.some((text) => !text.includes("FIRST")));
  }
  expect(events).toContain("summarised");
});

test("instructions that Ollama cuts fail the turn with the remedy, and another server's count is not judged", async () => {
  const { server, send } = await desk([], { instructions: "Never pay twice. ".repeat(500) });
  server.replyWith(ollama(1024, []));
  await expect(send()).rejects.toThrow("OLLAMA_CONTEXT_LENGTH");
  server.replyWith(ollama(1024, [], "fp_other"));
  expect((await send()).kind).toBe("completed");
});

test("a new process learns from the session that its model's text begins inside the reasoning", async () => {
  const site = rig({ main: chat() });
  const streamed: string[] = [];
  for (const id of ["before", "after"]) {
    const server = await startChatServer({
      chunks: [chunk({ content: id }), chunk({ content: "</think>Hi." }, "stop")],
    });
    onTestFinished(() => server.close());
    const onEvent = (event) => event.type === "agent-text-delta" && streamed.push(event.text);
    await (await site.open({ env: server.env, onEvent })).workflow.send("s", { message: "Go." });
  }
  expect(streamed.join("")).toBe("beforeHi.");
});
