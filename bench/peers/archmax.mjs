// This package, installed from its tarball, with every default: the default tools, streaming, synchronous=FULL.
import { join } from "node:path";
import { createAgent } from "archmax-runtime";
import { writeFiles } from "../files.mjs";

const providersAt = (url) => ({
  ANTHROPIC_API_KEY: "none",
  ANTHROPIC_BASE_URL: url,
  OPENAI_API_KEY: "none",
  OPENAI_BASE_URL: url,
});

export async function openAgent({ directory, url, model, system, tools, callTool, maxSteps }) {
  const work = {
    instructions: "Help the person.",
    triggers: { manual: null },
    tools: { allow: tools.map(({ name }) => name) },
    transitions: [{ to: "close", description: "The person needs nothing more." }],
  };
  const states = { work, close: { instructions: "Say goodbye." } };
  writeFiles(directory, { "workflows/bench/workflow.yaml": JSON.stringify({ instructions: system, states }) });
  const hostTools = tools.map(({ name, description, parameters, readOnly }) => [
    name,
    {
      description,
      inputSchema: parameters,
      readOnly,
      handler: (input, { sessionId }) => callTool(sessionId, name, input),
    },
  ]);
  const agent = await createAgent({
    workspace: { rootDir: directory },
    env: model ? { ARCHMAX_MODEL: model, ...providersAt(url) } : { ARCHMAX_API_BASE_URL: url, ARCHMAX_MODEL: "bench" },
    tools: Object.fromEntries(hostTools),
  });
  return {
    store: join(directory, "sessions"),
    send: async (id, message) => (await agent.workflow.send(id, { message }, { recursionLimit: maxSteps })).reply,
    close: () => agent.close(),
  };
}

export async function openLoop({ directory, hasMore, maxSteps }) {
  const codeState = (script, ...targets) => ({
    type: "code",
    script: `scripts/${script}.js`,
    tools: { allow: ["has_more"] },
    transitions: targets.map((to) => ({ to })),
  });
  const states = {
    step: { ...codeState("step", "step", "last"), triggers: { manual: null } },
    last: codeState("last"),
  };
  writeFiles(directory, {
    "workflows/loop/workflow.yaml": JSON.stringify({ instructions: "Loop.", states }),
    "workflows/loop/scripts/step.js": `export default async ({ tools }) => {
      const to = (await tools.has_more({})) === "yes" ? "step" : "last";
      await tools.archmax_advance({ to, reason: "next" });
    };`,
    "workflows/loop/scripts/last.js": "export default ({ tools }) => tools.has_more({});",
  });
  const agent = await createAgent({
    workspace: { rootDir: directory },
    tools: { has_more: { description: "Say whether to go on.", inputSchema: { type: "object" }, handler: hasMore } },
  });
  return {
    run: (id) => agent.workflow.send(id, { message: "Go." }, { recursionLimit: maxSteps }),
    close: () => agent.close(),
  };
}

export async function openDesk({ directory, propose, refund, conclude }) {
  const states = { help: { triggers: { manual: null }, tools: { allow: ["refund"] } } };
  const rules = [{ tool: "refund", confirm: "user" }];
  writeFiles(directory, { "workflows/desk/workflow.yaml": JSON.stringify({ instructions: "Help.", rules, states }) });
  async function answer({ messages }) {
    const { role, text } = messages.at(-1);
    return role === "tool" ? { text: conclude(text), calls: [] } : { text: "", calls: [propose()] };
  }
  const { workflow, close } = await createAgent({
    workspace: { rootDir: directory },
    model: { id: "bench", answer },
    tools: { refund: { description: "Refund an order.", inputSchema: { type: "object" }, handler: refund } },
  });
  return {
    async ask(id) {
      const { pending } = await workflow.send(id, { message: "Refund it." });
      return async () => (await workflow.decide(id, { to: "approve", seq: pending.seq })).reply;
    },
    close,
  };
}
