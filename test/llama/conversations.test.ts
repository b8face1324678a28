// Real conversations, sent to a real llama-server whose templates refuse what strict models' templates do.
import { readdirSync, readFileSync } from "node:fs";
import { basename, join } from "node:path";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { parse } from "yaml";
import { runTests, scriptedModel } from "../../src/cases/index.js";
import { createWorkspace } from "../../src/init/create-workspace.js";
import { chatModel } from "../../src/model/chat/chat-model.js";
import type { Model } from "../../src/model/port.js";
import { pdf, png } from "../support/media.js";
import { ask } from "../support/model-request.js";
import { chat, rig } from "../support/rig.js";
import { archmax, workspace } from "../support/workspace.js";
import { type LlamaServer, startLlamaServer } from "./llama-server.js";
import { REPLY } from "./model-file.js";

const WORKSPACES = {
  support: () => "examples/support",
  retail: () => "examples/retail",
  init() {
    const root = workspace();
    createWorkspace(root);
    return root;
  },
};

describe.each(["alternating", "one-call"] as const)("under the %s template", (template) => {
  let llama: LlamaServer;
  beforeAll(async () => {
    llama = await startLlamaServer(template);
  });
  afterAll(() => llama?.close());

  test.each(Object.entries(WORKSPACES))("every request in the cases of %s is answered", async (_, rootOf) => {
    const rootDir = rootOf();
    const server = chatModel(llama.baseUrl, "ok", {});
    const answers: string[] = [];
    const files = readdirSync(join(rootDir, "workflows"), { recursive: true, encoding: "utf8" });
    for (const file of files.filter((path) => path.endsWith(".test.yaml"))) {
      const script = scriptedModel(parse(readFileSync(join(rootDir, "workflows", file), "utf8")).model ?? {});
      // The server gets each request, and the case's script says what the agent does next.
      const model: Model = {
        ...script,
        async answer(request, options) {
          answers.push(await server.answer(request, { signal: options.signal }).then(({ text }) => text, String));
          return script.answer(request, options);
        },
      };
      const chosen = { workflow: file.split("/")[0], filter: basename(file) };
      const report = await runTests({ workspace: { rootDir }, env: {}, ...chosen, live: true, model });
      expect(report.cases.filter(({ status }) => status !== "passed")).toEqual([]);
    }
    expect(new Set(answers)).toEqual(new Set([REPLY]));
  });

  test("50 streamed calls in a row need no retry", async () => {
    const model = chatModel(llama.baseUrl, "ok", {});
    let streamed = "";
    for (let call = 0; call < 50; call++) await ask(model, {}, { onText: (delta) => (streamed += delta) });
    expect(streamed).toBe(REPLY.repeat(50));
  });

  test("a session with an image and a PDF goes on, although the model takes neither", async () => {
    const events: string[] = [];
    const { workflow } = await rig({ main: chat() }).open({ env: llama.env, onEvent: ({ type }) => events.push(type) });
    const attachments = [
      { name: "a.png", content: png() },
      { name: "a.pdf", content: pdf("Total 48") },
    ];
    for (const sent of [attachments, []]) {
      expect(await workflow.send("s", { message: "Look.", attachments: sent })).toMatchObject({ reply: REPLY });
    }
    expect(events.filter((type) => ["warning", "model-retry"].includes(type))).toEqual(["warning"]);
  });

  test("doctor finds the cache, and that this model calls no tools and sees no image", async () => {
    const { code, json } = await archmax(workspace(), ["doctor", "--json"], llama.env);
    const statuses = Object.fromEntries(json().models[0].checks.map(({ name, status }) => [name, status]));
    expect(statuses).toMatchObject({ connection: "ok", "tool call": "failed", "cache hit": "ok", image: "warning" });
    expect(code).toBe(1);
  });
});
