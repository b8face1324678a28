// The built CLI under a heap limit, which ends the process if it parses or copies what it should not.
import { execFile, spawn } from "node:child_process";
import { createHmac } from "node:crypto";
import { once } from "node:events";
import { get } from "node:http";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { createRuntime } from "../../src/index.js";
import { fleetOf } from "../cluster/fleet.mjs";
import { cleanEnv, workspace } from "../support/workspace.js";

const envWith = (megabytes: number) => ({ ...cleanEnv, NODE_OPTIONS: `--max-old-space-size=${megabytes}` });
const archmax = (megabytes: number, ...args: string[]) =>
  promisify(execFile)(process.execPath, ["dist/cli.js", ...args], {
    env: envWith(megabytes),
    maxBuffer: 2 ** 28,
  }).catch((failure) => failure);

const FILES = {
  "workflows/chat/workflow.yaml": { states: { talk: { triggers: { manual: null, push: { connection: "git" } } } } },
  "archmax.config.mjs": `export default {
    model: { id: "short", answer: async () => ({ text: "Heard.", calls: [] }) },
    connections: { git: { type: "github", secret: "secret" } },
  };`,
};

async function serve(megabytes: number) {
  const fleet = fleetOf(workspace(FILES), envWith(megabytes));
  onTestFinished(() => fleet.close());
  const { url, token } = await fleet.server();
  const authorization = `Bearer ${token}`;
  const post = (path: string, body: string, type = "application/json") => {
    const signature = `sha256=${createHmac("sha256", "secret").update(body).digest("hex")}`;
    const accept = "application/json, text/event-stream";
    const headers = { authorization, accept, "content-type": type, "x-hub-signature-256": signature };
    return fetch(url + path, { method: "POST", body, headers });
  };
  return { url, authorization, post };
}

const FIRE = "/v1/workflows/chat/triggers/manual";
const DEEP = `{"variables":{"a":${"[".repeat(12e6)}${"]".repeat(12e6)}}}`;
const listOf = (item: string, length: number) => `[${`${item},`.repeat(length)}${item}]`;

test("a body that is too deep or too wide is refused at every way in", async () => {
  const { post } = await serve(256);
  const refusal = async (...request: Parameters<typeof post>) => {
    const response = await post(...request);
    return `${response.status} ${await response.text()}`;
  };
  for (const path of [FIRE, "/v1/chat/chat", "/mcp", "/hooks/chat/push"]) {
    expect(await refusal(path, DEEP)).toMatch(/^400 .*nested more than 100 levels/);
    expect(await refusal(path, listOf("{}", 8e6))).toMatch(/^400 .*more than 500000 values/);
  }
  const form = "application/x-www-form-urlencoded";
  expect(await refusal("/hooks/chat/push", "a&".repeat(12e6), form)).toMatch(/^400 .*10000 fields/);
  expect(await refusal("/hooks/chat/push", `payload=${DEEP}`, form)).toMatch(/^400 .*nested/);

  // Each of these is just within those limits, and wrong in every one of its parts.
  const keys = Array.from({ length: 490_000 }, (_, index) => `"k${index}":0`).join();
  const parts = `{"id":"s","message":{"role":"user","parts":${listOf("0", 490_000)}}}`;
  for (const body of [
    `{"attachments":${listOf("0", 490_000)}}`,
    `{"files":{${keys}}}`,
    `{${keys}}`,
    `{"variables":{${keys.replaceAll("k", "-")}}}`,
  ]) {
    expect(await refusal(FIRE, body)).toMatch(/^4\d\d .{1,20000}$/);
  }
  expect(await refusal("/v1/chat/chat", parts)).toMatch(/^4\d\d .{1,20000}$/);
  expect((await post(FIRE, '{"message":"[[[ is only text"}')).status).toBe(200);
}, 120_000);

test("MCP on stdio refuses a deep message, and takes the next", async () => {
  const child = spawn(process.execPath, ["dist/cli.js", "mcp", "--root", workspace(FILES)], { env: envWith(256) });
  onTestFinished(() => void child.kill());
  const params = { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "ü", version: "1" } };
  child.stdin.write(`${DEEP}\n${JSON.stringify({ jsonrpc: "2.0", id: "ü", method: "initialize", params })}\n`);
  const answers = [];
  for await (const line of createInterface(child.stdout)) {
    if (answers.push(JSON.parse(line)) && answers.at(-1).id !== null) break;
  }
  expect([answers[0].error.message, answers.at(-1).id]).toEqual([expect.stringContaining("nested"), "ü"]);
  child.stdin.end();
  expect(await once(child, "exit")).toEqual([0, null]);
}, 60_000);

test.each([
  ["lists", `\nstates: ${"[".repeat(1e6)}${"]".repeat(1e6)}`, /nested deeper.*:2:111/s],
  ["dashes", "- ".repeat(1e6), /nested deeper/],
  ["one long list", `states: ${listOf("a", 1.9e6)}`, /at most \d+ words and marks/],
  ["mistakes", `states: [${",".repeat(240_000)}]\n${"]".repeat(240_000)}`, /not valid YAML/],
  ["wrong states", `states: {${Array.from({ length: 80_000 }, (_, index) => `S${index}: 1`)}}`, /error/],
])(
  "megabytes of YAML made of %s are refused",
  async (_, text, message) => {
    const root = workspace({ "workflows/a/workflow.yaml": text });
    const { code, stdout } = await archmax(256, "validate", "--root", root);
    expect([code, stdout.slice(0, 2_000)]).toEqual([1, expect.stringMatching(message)]);
  },
  60_000,
);

test("250 streams that are not read hold no copy of their 2 MB session", async () => {
  const { url, authorization, post } = await serve(128);
  const say = async (message: string) => (await post(FIRE, JSON.stringify({ sessionId: "s", message }))).status;
  for (let index = 0; index < 20; index++) await say(`${index}`.padEnd(50_000, "x"));
  await say("y".repeat(1_000_000));
  const streams = Array.from({ length: 250 }, () =>
    get(`${url}/v1/sessions/s/events`, { headers: { authorization }, agent: false }).on("error", () => {}),
  );
  onTestFinished(() => {
    for (const stream of streams) stream.destroy();
  });
  await Promise.all(streams.map((stream) => once(stream, "response")));
  expect([await say("z".repeat(1_000_000)), await say("Still there?")]).toEqual([200, 200]);
}, 120_000);

test("an export is written as it is read, and is the JSON of the SDK's", async () => {
  const rootDir = workspace(FILES);
  const runtime = await createRuntime({ workspace: { rootDir }, env: {} });
  const { sessions } = runtime;
  const file = (index: number) => [
    `scratchpad/${index}.bin`,
    Buffer.alloc(10_000_000 + index, `${index}\xff`, "latin1"),
  ];
  await sessions.seed("s", Object.fromEntries([0, 1, 2, 3].map(file)), { workflow: "chat" });
  const expected = `${JSON.stringify(await sessions.export("s"), undefined, 2)}\n`;
  await runtime.close();
  const { stdout } = await archmax(48, "export", "s", "--root", rootDir);
  expect(stdout === expected).toBe(true);
}, 60_000);
