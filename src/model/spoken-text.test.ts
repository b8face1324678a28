import fc from "fast-check";
import { expect, test } from "vitest";
import { modelRequest } from "../../test/support/model-request.js";
import { askModel } from "./ask.js";
import type { Model, ModelAnswer } from "./port.js";

function speaker(id = "m") {
  let next: { text: string; size: number; calls: ModelAnswer["calls"] };
  const model: Model = {
    id,
    async answer(_, { onText }) {
      for (let at = 0; at < next.text.length; at += next.size) onText?.(next.text.slice(at, at + next.size));
      return { text: next.text, calls: next.calls };
    },
  };
  return async (text: string, size = 1, calls: ModelAnswer["calls"] = []) => {
    next = { text, size, calls };
    const deltas: string[] = [];
    const options = { signal: new AbortController().signal, onText: (delta: string) => deltas.push(delta) };
    return { ...(await askModel(model, modelRequest(), options)), deltas, streamed: deltas.join("") };
  };
}

test.each([
  ["<think>secret</think>\n\nHello.", "Hello."],
  ["\n<thinking>secret</thinking><think>secret</think> Hello.", "Hello."],
  ["[THINK]secret[/THINK]Hello.", "Hello."],
  ["One. <think>secret</think>Two.", "One. Two."],
  ["<think>secret, and then the limit", ""],
  ["Hello.\n<think>secret", "Hello.\n"],
  ['<think>secret <tool_call>{"name":"count"}</tool_call></think>Hello.', "Hello."],
])("reasoning in %j is neither streamed nor said", async (text, said) => {
  for (const size of [1, 3, 1000]) expect(await speaker()(text, size)).toMatchObject({ text: said, streamed: said });
});

test.each([
  " Is 1 < 2? [Yes] <b>it is</b> <thi",
  "Write `<think>` and `</think>`, or `<tool_call>`.",
  "The <think> tag and the <tool_call> tag are Qwen's.",
  '{"name":"Ada","arguments":3}',
  "```js\nlet a;\n```",
])("%j is left as it is", async (text) => {
  for (const size of [1, 1000]) expect(await speaker()(text, size)).toMatchObject({ text, streamed: text });
});

test("text after the reasoning is streamed as it comes", async () => {
  expect((await speaker()("<think>a</think>Hi!")).deltas).toEqual(["H", "i", "!"]);
});

test("reasoning that the template opened is dropped, and held back once a model is known for it", async () => {
  const say = speaker();
  expect((await say("secret</think>Hello.")).text).toBe("Hello.");
  expect(await say("secret</think>Again.")).toMatchObject({ text: "Again.", streamed: "Again." });
  expect(await say("Plain.")).toMatchObject({ text: "Plain.", streamed: "Plain." });
});

test.each([
  "DeepSeek-R1-7B",
  "Qwen/Qwen3.5-9B",
  "qwen3-30b-a3b-thinking-2507",
  "allenai/Olmo-3-7B-Think",
  "GLM-4.7-Flash",
  "MiniMax-M2.1",
  "NVIDIA-Nemotron-Nano-9B-v2",
])("%s is known for it from its first answer", async (id) => {
  expect((await speaker(id)("secret</think>Hello.")).streamed).toBe("Hello.");
});

test.each(["qwen2.5-7b", "Qwen3-5B-Instruct", "qwen3-nothink", "glm-4-9b", "claude-3.7-sonnet:thinking", "gpt-5.6"])(
  "%s streams from its first answer",
  async (id) => expect((await speaker(id)("Hi!")).deltas).toEqual(["H", "i", "!"]),
);

test("reasoning that is cut off before its end is not streamed, and is not taken for a model that has none", async () => {
  const answers = [{ text: "secret", cut: true as const }, { text: "secret</think>Hello." }];
  const model: Model = {
    id: "QwQ-32B",
    async answer(_, { onText }) {
      const answer = { text: "", calls: [], ...answers.shift() };
      for (const letter of answer.text) onText?.(letter);
      return answer;
    },
  };
  let streamed = "";
  const options = { signal: new AbortController().signal, onText: (delta: string) => (streamed += delta) };
  while (answers.length > 0) await askModel(model, modelRequest(), options);
  expect(streamed).toBe("Hello.");
});

test.each([
  '<tool_call>\n{"name":"count","arguments":{}}\n</tool_call>',
  "<tool_call>count\n<arg_key>n</arg_key>",
  "<function=count>{}</function>",
  '[TOOL_CALLS] [{"name":"count"}]',
  '{"name":"count","parameters":{}}',
  '```json\n{"name":"count","arguments":{}}\n```',
])("%j is an unusable answer", async (text) => {
  expect(await speaker()(text)).toMatchObject({ text: "", calls: [], callAsText: true, streamed: "" });
});

test("a written call spoils the calls beside it, unless it only repeats one", async () => {
  const text = 'One moment. <tool_call>{"name":"count"}</tool_call>';
  const calls = [{ name: "count", args: {} }];
  expect(await speaker()(text, 1, calls)).toMatchObject({ text: "One moment. ", calls });
  expect(await speaker()(text, 1, [{ name: "list", args: {} }])).toMatchObject({ calls: [], callAsText: true });
});

test("however it is cut up, the stream says what the answer says", async () => {
  const piece = fc.constantFrom(
    "a",
    " ",
    "\n",
    "<",
    "[",
    "{",
    "<thi",
    "<think>secret</think>",
    "[THINK]secret[/THINK]",
  );
  const property = fc.asyncProperty(fc.array(piece), fc.integer({ min: 1, max: 9 }), async (pieces, size) => {
    const { text, streamed } = await speaker()(pieces.join(""), size);
    expect(text).not.toContain("secret");
    expect(streamed.trimStart()).toBe(text.trimStart());
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});
