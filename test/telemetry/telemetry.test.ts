import { context, SpanKind, SpanStatusCode, trace } from "@opentelemetry/api";
import { AsyncLocalStorageContextManager } from "@opentelemetry/context-async-hooks";
import {
  BasicTracerProvider,
  BatchSpanProcessor,
  InMemorySpanExporter,
  type ReadableSpan,
} from "@opentelemetry/sdk-trace-base";
import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { expect, onTestFinished, test } from "vitest";
import { scriptedModel } from "../../src/cases/scripted-model.js";
import { createAgent, ModelError } from "../../src/index.js";
import { tracing } from "../../src/telemetry/tracing.js";
import { workspace } from "../support/workspace.js";

const FILES = {
  "workflows/desk/workflow.yaml": {
    states: {
      ask: {
        triggers: { manual: {} },
        tools: { allow: ["look", "archmax_workflow_helper"] },
        transitions: [{ to: "check", description: "Go on." }],
      },
      check: { type: "code", script: "scripts/check.js", tools: { allow: ["look"] }, on_error: "review" },
      review: { type: "human", instructions: "Decide.", transitions: [{ to: "done" }] },
      done: {},
    },
  },
  "workflows/desk/scripts/check.js":
    'export default async ({ tools }) => { await tools.look({}); throw new Error("SECRET fault"); }',
  "workflows/helper/workflow.yaml": { states: { help: { triggers: { manual: {} } } } },
};

const SCRIPT = {
  ask: [
    { call: [{ tool: "look", input: { for: "SECRET argument" } }] },
    { call: [{ tool: "pay" }] },
    { call: [{ tool: "archmax_eval", input: { code: "await tools.ls({})" } }] },
    { call: [{ tool: "archmax_workflow_helper" }] },
    { call: [{ tool: "archmax_advance", input: { to: "check", reason: "SECRET reason" } }] },
  ],
  "helper/help": [{ say: "Helped." }],
  review: [{ say: "SECRET reply" }],
};

/** Runs one turn. The spans wait in a batch, so they are there only if closing flushes it. */
async function traced(options = {}, { contextManager = true } = {}) {
  const scripted = scriptedModel(SCRIPT);
  const usage = { inputTokens: 10, outputTokens: 2, cacheReadTokens: 4, cacheCreationTokens: 0 };
  const handler = () => {
    trace.getTracer("host").startSpan("query").end();
    return "SECRET result";
  };
  const agent = await createAgent({
    workflow: "desk",
    workspace: { rootDir: workspace(FILES) },
    env: {},
    model: { id: "m", provider: "acme", answer: async (...args) => ({ ...(await scripted.answer(...args)), usage }) },
    tools: { look: { description: "Look.", inputSchema: {}, handler } },
    ...options,
  });
  const exporter = new InMemorySpanExporter();
  trace.setGlobalTracerProvider(new BasicTracerProvider({ spanProcessors: [new BatchSpanProcessor(exporter)] }));
  if (contextManager) context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
  onTestFinished(() => {
    trace.disable();
    context.disable();
  });
  await trace.getTracer("host").startActiveSpan("request", async (span) => {
    await agent.workflow.send("s", { message: "SECRET message" }).catch(() => {});
    span.end();
  });
  await agent.close();
  const spans = exporter.getFinishedSpans();
  return { spans, named: (name: string) => spans.find((span) => span.name === name) };
}

function tree(spans: ReadableSpan[], parent?: ReadableSpan): string[] {
  return spans
    .filter((span) => span.parentSpanContext?.spanId === parent?.spanContext().spanId)
    .flatMap((span) => [span.name, ...tree(spans, span).map((line) => `  ${line}`)]);
}

test("a turn is a tree of states, model calls and tool calls, under the caller's span", async () => {
  expect(tree((await traced()).spans).join("\n")).toBe(`request
  invoke_workflow desk
    invoke_agent ask
      chat m
      execute_tool look
        query
      chat m
      execute_tool pay
      chat m
      execute_tool archmax_eval
        execute_tool ls
      chat m
      execute_tool archmax_workflow_helper
        invoke_workflow helper
          invoke_agent help
            chat m
      chat m
      execute_tool archmax_advance
    state check
      execute_tool look
        query
    state review
      chat m`);
});

test("the runtime's own spans are one trace without a context manager too", async () => {
  const { spans } = await traced({}, { contextManager: false });
  const ours = spans.filter(({ instrumentationScope }) => instrumentationScope.name === "archmax-runtime");
  expect(new Set(ours.map((span) => span.spanContext().traceId)).size).toBe(1);
});

test("spans carry the conventions' attributes, and no content", async () => {
  const { spans, named } = await traced();
  expect(named("invoke_workflow desk").attributes).toMatchObject({
    "gen_ai.conversation.id": "s",
    "archmax.outcome": "parked",
  });
  expect(named("chat m")).toMatchObject({
    kind: SpanKind.CLIENT,
    attributes: {
      "gen_ai.provider.name": "acme",
      "gen_ai.usage.input_tokens": 10,
      "gen_ai.usage.cache_read.input_tokens": 4,
    },
  });
  expect(named("execute_tool pay")).toMatchObject({
    status: { code: SpanStatusCode.ERROR },
    attributes: { "error.type": "blocked", "archmax.rule": "tool.not-granted" },
  });
  expect(named("state check").attributes["error.type"]).toBe("on_error");
  expect(
    JSON.stringify(spans.map(({ name, attributes, status, events }) => [name, attributes, status, events])),
  ).not.toContain("SECRET");
});

test.each([
  { telemetry: { captureContent: true } },
  { env: { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: "true" } },
])("content is there when asked for by %j", async (options) => {
  const { spans, named } = await traced(options);
  expect(JSON.parse(String(named("chat m").attributes["gen_ai.input.messages"]))).toEqual([
    { role: "user", parts: [{ type: "text", content: expect.stringContaining("Now: ") }] },
    { role: "user", parts: [{ type: "text", content: "SECRET message" }] },
  ]);
  expect(named("execute_tool look").attributes).toMatchObject({
    "gen_ai.tool.call.arguments": '{"for":"SECRET argument"}',
    "gen_ai.tool.call.result": "SECRET result",
  });
  expect(named("state check").status.message).toContain("SECRET fault");
  const used = spans.flatMap(({ attributes }) => Object.keys(attributes)).filter((key) => !key.startsWith("archmax."));
  expect(Object.values(conventions)).toEqual(expect.arrayContaining(used));
});

test("a model's failure marks its call, its state and the turn", async () => {
  const { spans } = await traced({
    model: { id: "m", answer: () => Promise.reject(new ModelError("refused", "SECRET")) },
  });
  expect(
    spans.slice(0, 3).map(({ name, attributes, status }) => [name, attributes["error.type"], status.message]),
  ).toEqual([
    ["chat m", "refused", undefined],
    ["invoke_agent ask", "turn-error", undefined],
    ["invoke_workflow desk", "turn-error", undefined],
  ]);
});

test("with no provider, a turn has nothing to wait for or to call", () => {
  expect(tracing({ captureContent: true }, {})(undefined as never)).toBeUndefined();
});
