import { readdirSync } from "node:fs";
import { inflateSync } from "node:zlib";
import { expect, onTestFinished, test } from "vitest";
import { COLOURS } from "../../src/cli/doctor/picture.js";
import {
  type ChatReply,
  type ChatRequest,
  type ChatResponder,
  chunk,
  startChatServer,
  textOf,
} from "../support/chat-server.js";
import { chat } from "../support/rig.js";
import { archmax, workspace } from "../support/workspace.js";

const imageIn = (request: ChatRequest) => /;base64,([^"]+)/.exec(JSON.stringify(request))?.[1];

/** Does as the check asks, and looks at the picture. */
function capable(request: ChatRequest): ChatReply {
  const image = imageIn(request);
  if (image) {
    const png = Buffer.from(image, "base64");
    const pixels = inflateSync(png.subarray(png.indexOf("IDAT") + 4));
    const halves = [pixels.subarray(1, 4), pixels.subarray(-3)].map((rgb) => rgb.join());
    const text = Object.keys(COLOURS)
      .filter((name) => halves.includes(COLOURS[name].join()))
      .join(" and ");
    const usage = { prompt_tokens: 100, completion_tokens: 1, prompt_tokens_details: { cached_tokens: 90 } };
    return { chunks: [chunk({ content: text }, "stop"), { choices: [], usage }] };
  }
  const results = request.messages.filter(({ role }) => role === "tool");
  const call = [
    { name: "get_code" },
    { name: "archmax_set_variables", args: { variables: { code: textOf(results[0]) } } },
    { name: "archmax_advance", args: { to: "second", reason: "set" } },
    { name: "close_check" },
  ][results.length];
  return call ? { calls: [call] } : "Done.";
}

async function doctor(respond: ChatResponder, { files = {}, args = ["--json"], env = {} } = {}) {
  const server = await startChatServer();
  onTestFinished(() => server.close());
  server.replyWith(respond);
  const root = workspace(files);
  const result = await archmax(root, ["doctor", ...args], { ...server.env, ...env });
  const checks = () =>
    Object.fromEntries(
      result.json().models[0].checks.map(({ name, status, detail }) => [name, `${status}: ${detail}`]),
    );
  return { ...result, checks, server, root };
}

test("passes a capable model in six calls, in an empty folder that it leaves empty", async () => {
  const { code, stdout, server, root } = await doctor(capable, { args: [] });
  expect(stdout.match(/✓ [a-z ]+?(?= +[A-Z\d])/g)).toEqual(
    ["connection", "tool call", "variable", "change of state", "cache hit", "image"].map((name) => `✓ ${name}`),
  );
  expect([code, server.requests.length, server.problems, readdirSync(root)]).toEqual([0, 6, [], []]);
});

test("only warns of a model that takes no image and reports no cache", async () => {
  const refusal = { status: 500, body: { error: { message: "image input is not supported" } } };
  const { code, checks } = await doctor((request) => (imageIn(request) ? refusal : capable(request)));
  expect(checks()).toMatchObject({
    image: expect.stringMatching(/^warning.*--mmproj/),
    "cache hit": expect.stringMatching(/^warning/),
  });
  expect(code).toBe(0);
});

test.each<[string, ChatResponder, string, RegExp]>([
  ["refuses the key", () => ({ status: 401 }), "connection", /Check the API key/],
  ["only talks", () => "Hello.", "tool call", /trained for tools/],
  ["writes its calls as text", () => '<tool_call>{"name":"get_code"}', "tool call", /as text.*--jinja/],
  ["never stops calling", () => ({ calls: [{ name: "get_code" }] }), "variable", /did not set/],
  ["is not passed the image", (request) => (imageIn(request) ? "Mauve." : capable(request)), "image", /said "Mauve."/],
  [
    "refuses a request in the second state",
    (request) =>
      JSON.stringify(request.tools).includes("close_check") ? { status: 400, body: "Edited." } : capable(request),
    "change of state",
    /HTTP 400: Edited/,
  ],
])("fails a model that %s", async (_, respond, name, remedy) => {
  const { code, checks, server } = await doctor(respond);
  expect([code, checks()[name].split(":")[0], checks()[name]]).toEqual([1, "failed", expect.stringMatching(remedy)]);
  expect(server.requests.length).toBeLessThanOrEqual(10);
});

test.each([
  [{ ARCHMAX_MODEL: "" }, /ARCHMAX_MODEL/],
  [
    {
      ARCHMAX_API_BASE_URL: "",
      ARCHMAX_MODEL: "anthropic/claude-x",
      ANTHROPIC_API_KEY: "",
      ANTHROPIC_BASE_URL: "http://127.0.0.1:1",
    },
    /ANTHROPIC_API_KEY/,
  ],
])("names the variable that is missing from %j", async (env, variable) => {
  const { code, checks } = await doctor(capable, { env });
  expect([code, checks()]).toEqual([1, { connection: expect.stringMatching(variable) }]);
});

test("checks each model that the workflows use once, with its options", async () => {
  const settings = { model: "main", fallbackModels: ["spare"], modelOptions: { temperature: 0.5 } };
  const files = {
    "workflows/a/workflow.yaml": chat([], { settings }),
    "workflows/b/workflow.yaml": chat([], { settings }),
  };
  const { code, json, server } = await doctor(capable, { files });
  expect([code, json().models.map(({ model }) => model)]).toEqual([0, ["main", "spare"]]);
  expect(server.requests.map(({ temperature }) => temperature)).toEqual(Array(12).fill(0.5));
  expect((await doctor(capable, { files, args: ["--json", "--model", "other"] })).json().models).toMatchObject([
    { model: "other" },
  ]);
});
