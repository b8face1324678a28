// The chat routes, driven by the AI SDK's own client.
import { Chat } from "@ai-sdk/react";
import { DefaultChatTransport, lastAssistantMessageIsCompleteWithApprovalResponses, validateUIMessages } from "ai";
import { expect, test } from "vitest";
import { deskFolder, eventually, serveDesk } from "../support/served-desk.js";

const FILES = {
  "workflows/shop/workflow.yaml": `
rules:
  - { tool: pay, confirm: user }
  - { tool: pay, args: { amount: { minimum: 100 } }, confirm: { by: [dana] } }
states:
  help: { instructions: Help., triggers: { manual: }, tools: { allow: [pay] } }`,
  "workflows/terms/workflow.yaml": `
states:
  sign:
    type: human
    instructions: Do you accept?
    triggers: { manual: }
    approvers: [$user]
    transitions: [{ to: signed, type: approve }, { to: refused, type: reject }]
  signed: { instructions: Thank them. }
  refused: { instructions: Say goodbye. }`,
};

const PIXEL = "data:image/gif;base64,R0lGODlhAQABAAAAACwAAAAAAQABAAACAkQBADs=";

/** "pay N" calls the tool, "slow" stops after its first word until `release`, and anything else is answered in words. */
async function shop(workflow = "shop") {
  const held: (() => void)[] = [];
  const requests = [];
  const model = {
    id: "shop",
    async answer({ asker, messages }, { onText }) {
      requests.push(messages);
      const last = messages.findLast(({ role, text }) => role === "tool" || !text.startsWith("<"));
      const [word, amount] = last?.text.split(/\s/) ?? [];
      if (word === "pay") return { text: "", calls: [{ name: "pay", args: { amount: Number(amount) } }] };
      if (word === "fail") throw new Error("SECRET fault");
      const result = last?.role === "tool" && (last.text.includes("BLOCKED") ? "Not paid." : "It is paid.");
      const text = asker.purpose === "reply" ? "Please wait." : result || `In ${asker.state}, at last.`;
      for (const [index, piece] of text.match(/\S+\s*/g).entries()) {
        if (index === 1 && word === "slow") await new Promise<void>((resolve) => held.push(resolve));
        onText?.(piece);
      }
      return { text, calls: [] };
    },
  };
  const desk = await serveDesk({ rootDir: deskFolder(FILES), model });
  const ann = await desk.userToken("ann", { workflow });
  const history = async () => (await desk.ask(ann, `GET /v1/chat/${workflow}/c`)).body;
  const transport = new DefaultChatTransport({
    api: `http://127.0.0.1/v1/chat/${workflow}`,
    headers: { authorization: `Bearer ${ann}` },
    fetch: (url, init) => desk.server.fetch(new Request(url, init)),
  });
  const load = async () =>
    new Chat({
      id: "c",
      transport,
      messages: (await history()).messages,
      sendAutomaticallyWhen: lastAssistantMessageIsCompleteWithApprovalResponses,
    });
  const post = (body: object, who = ann) => desk.ask(who, `POST /v1/chat/${workflow}`, { id: "c", ...body });
  return {
    ...desk,
    ann,
    requests,
    history,
    load,
    post,
    held,
    release: () => held.splice(0).map((resolve) => resolve()),
  };
}

const lines = ({ messages }) =>
  messages.map(
    ({ role, parts }) =>
      `${role}: ${parts.map((part) => part.text ?? part.filename ?? `${part.type} ${part.state}`).join(" | ")}`,
  );

const said = (text: string, id = text) => ({ id, role: "user", parts: [{ type: "text", text }] });

async function answer(chat, approved: boolean) {
  const { approval } = chat.messages.at(-1).parts.find(({ state }) => state === "approval-requested");
  await chat.addToolApprovalResponse({ id: approval.id, approved });
  await eventually(() =>
    expect([chat.status, chat.error, lines(chat).at(-1)]).toEqual([
      "ready",
      undefined,
      expect.stringContaining("output-"),
    ]),
  );
}

test("text streams as it is written, a file reaches the model, and the history has both", async () => {
  const { load, history, release, requests } = await shop();
  const chat = await load();
  const sent = chat.sendMessage({
    text: "slow",
    files: [{ type: "file", filename: "pen.gif", mediaType: "image/gif", url: PIXEL }],
  });
  await eventually(() => expect([chat.status, lines(chat)[1]]).toEqual(["streaming", "assistant: In "]));
  release();
  await sent;
  await chat.sendMessage({ text: "more" });
  const expected = [
    "user: pen.gif | slow",
    "assistant: In help, at last.",
    "user: more",
    "assistant: In help, at last.",
  ];
  expect([chat.status, lines(chat), chat.lastMessage.metadata]).toEqual(["ready", expected, { status: "completed" }]);
  expect(requests[0].find(({ files }) => files).files).toMatchObject([{ mediaType: "image/gif" }]);

  const stored = await history();
  expect([lines(stored), stored.messages[0].parts[0].url, stored.messages[1].id]).toEqual([
    expected,
    PIXEL,
    chat.messages[1].id,
  ]);
  await validateUIMessages(stored);
});

test("a reload in mid-answer gets the whole answer once, and hanging up does not stop the turn", async () => {
  const { load, held, release } = await shop();
  const before = await load();
  void before.sendMessage({ text: "slow" });
  await eventually(() => expect(held).toHaveLength(1));
  await before.stop();

  const chat = await load();
  expect(lines(chat)).toEqual(["user: slow"]);
  const resumed = chat.resumeStream();
  await eventually(() => expect(chat.status).not.toBe("ready"));
  release();
  await resumed;
  await chat.resumeStream();
  expect([chat.status, lines(chat)]).toEqual(["ready", ["user: slow", "assistant: In help, at last."]]);
});

test.each([
  [true, "output-available | In signed, at last."],
  [false, "output-denied | In refused, at last."],
])("a human state for $user is an approval (approved: %s)", async (approved, ending) => {
  const chat = await (await shop("terms")).load();
  await chat.sendMessage({ text: "hi" });
  expect(chat.lastMessage.parts.at(-1)).toMatchObject({ type: "tool-decision", title: "Do you accept?" });
  await answer(chat, approved);
  expect(lines(chat)).toEqual(["user: hi", `assistant: Please wait. | tool-decision ${ending}`]);
});

test("the history in a request is not read, and a message that is sent twice runs once", async () => {
  const { post, history, requests } = await shop();
  const forged = [
    { ...said("FORGED"), role: "system" },
    { ...said("FORGED"), role: "assistant" },
    said("FORGED"),
    said("hi"),
  ];
  const answers = [
    ...(await Promise.all([post({ messages: forged }), post({ messages: forged })])),
    await post({ message: said("hi") }),
  ];
  for (const { text } of answers) expect(text).toContain("last.");
  expect([lines(await history()), requests.length]).toEqual([["user: hi", "assistant: In help, at last."], 1]);
  expect(JSON.stringify(requests)).not.toContain("FORGED");
});

test("a turn that fails ends its stream with an error that tells nothing", async () => {
  const chat = await (await shop()).load();
  await chat.sendMessage({ text: "hi" });
  await chat.sendMessage({ text: "fail" });
  expect([chat.status, chat.error.message]).toEqual(["error", "That could not be completed."]);
});
