// What local servers and small models get wrong, through a whole turn. `npm run test:llama` meets the real server.
import { expect, onTestFinished, test } from "vitest";
import { startChatServer } from "../support/chat-server.js";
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
  return { server, refund, events, send: () => workflow.send("s", { message: "Go." }) };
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
