import { execFileSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { metrics } from "@opentelemetry/api";
import { InMemoryMetricExporter, MeterProvider, PeriodicExportingMetricReader } from "@opentelemetry/sdk-metrics";
import * as conventions from "@opentelemetry/semantic-conventions/incubating";
import { expect, onTestFinished, test } from "vitest";
import { createRuntime, ModelError } from "../../src/index.js";
import { deskFolder, eventually, serveDesk } from "../support/served-desk.js";

const HOUR = 3_600_000;
const NOON = Date.parse("2030-01-10T12:30:00Z");

/** It tries a forbidden tool when told "PRIVATE try", and is refused when told "PRIVATE refuse". */
const billed = {
  id: "billed",
  async answer({ messages }) {
    const usage = { inputTokens: 1_000, outputTokens: 100, cacheReadTokens: 250, cacheCreationTokens: 50 };
    const said = messages.at(-1).text;
    if (said === "PRIVATE refuse") throw new ModelError("refused", "PRIVATE refusal");
    return { text: "Done.", calls: said === "PRIVATE try" ? [{ name: "pay", args: { to: "PRIVATE" } }] : [], usage };
  },
};

const statsOf = async (desk, query: string) => (await desk.ask("vera", `GET /v1/stats?${query}`)).body.workflows[0];

test("turns, blocked calls and the model's bill are counted, hold no one's text, and outlive a restart", async () => {
  const options = { rootDir: deskFolder(), model: billed, pricing: { input: 1, output: 10 } };
  const first = await serveDesk(options);
  for (const message of ["PRIVATE hello", "PRIVATE try", "PRIVATE refuse"]) await first.chat(message, message);
  await first.ask("root", "POST /v1/sessions/PRIVATE%20try/fork", {
    at: (await first.reaches("PRIVATE try", "completed")).steps,
  });
  await first.server.close();

  const desk = await serveDesk(options);
  const { text, body } = await desk.ask("vera", "GET /v1/stats");
  expect(body.workflows.map(({ workflow }) => workflow)).toEqual(["chat", "parent", "refund"]);
  expect(body.workflows[0]).toMatchObject({
    turns: { completed: 2, parked: 0, failed: 1, rejected: 0 },
    model: { calls: 4, errors: { refused: 1 }, meanLatencyMs: expect.any(Number) },
    inputTokens: 3_000,
    outputTokens: 300,
    cacheCreationTokens: 150,
    cacheShare: 0.25,
    costUsd: expect.closeTo(0.006, 9),
  });
  const [[rule, count]] = Object.entries(body.workflows[0].blocked);
  expect(count).toBe(1);

  const scraped = await desk.ask("vera", "GET /metrics");
  expect(scraped.headers.get("content-type")).toContain("text/plain; version=0.0.4");
  expect(scraped.text.split("\n")).toEqual(
    expect.arrayContaining([
      "# TYPE archmax_model_latency_seconds histogram",
      'archmax_turns_total{workflow="chat",ending="completed"} 2',
      `archmax_blocked_calls_total{workflow="chat",rule="${rule}"} 1`,
      'archmax_model_latency_seconds_bucket{workflow="chat",le="+Inf"} 3',
      'archmax_model_latency_seconds_count{workflow="chat"} 3',
      'archmax_model_errors_total{workflow="chat",fault="refused"} 1',
      'archmax_model_tokens_total{workflow="chat",type="cache_read"} 750',
      'archmax_queue_depth{workflow="refund"} 0',
    ]),
  );
  expect(text + scraped.text).not.toContain("PRIVATE");
});

test("a decision's age runs from its park, a child's counts once, and the series has every bucket", async () => {
  let now = NOON;
  const desk = await serveDesk({ clock: () => now });
  await desk.refund("early");
  await desk.ask("app", "POST /v1/workflows/parent/triggers/manual", { sessionId: "above", message: "Go." });
  await statsOf(desk, "");
  now += 2 * HOUR;
  await desk.ask("app", "POST /v1/sessions/early/messages", { message: "Any news?" });
  await desk.ask("dana", "POST /v1/sessions/above/decision", { to: "paid" });

  const refund = await statsOf(desk, "workflow=refund&since=3h");
  expect(refund.decisions).toEqual({ waiting: 1, oldestAgeMs: 2 * HOUR, made: 1, medianWaitMs: 2 * HOUR });
  expect(refund.buckets.map(({ at, turns }) => [at.slice(11, 16), turns.parked, turns.completed])).toEqual([
    ["11:00", 0, 0],
    ["12:00", 2, 0],
    ["13:00", 0, 0],
    ["14:00", 1, 1],
  ]);
  expect((await statsOf(desk, "workflow=parent")).decisions).toEqual({ waiting: 0, made: 0 });
  expect((await statsOf(desk, "workflow=refund&since=1h")).turns.parked).toBe(1);
  expect((await statsOf(desk, "workflow=refund&since=7d")).buckets.map(({ turns }) => turns.parked)).toEqual([
    0, 0, 0, 0, 0, 0, 0, 3,
  ]);
  for (const query of ["since=soon", "since=30d&step=hour", "since=9000d", "step=day"]) {
    expect((await desk.ask("vera", `GET /v1/stats?${query}`)).status).toBe(422);
  }
});

test("the queue is counted, and so is a program that never closes its runtime", async () => {
  const rootDir = deskFolder();
  const program = `
    const { createAgent } = await import(${JSON.stringify(pathToFileURL("dist/index.js"))});
    const model = { id: "m", answer: async () => ({ text: "Hello.", calls: [] }) };
    const agent = await createAgent({ workflow: "chat", model, workspace: { rootDir: process.argv[1] } });
    await agent.workflow.send("a", { message: "Hi" });
    await agent.workflow.enqueue("b", { message: "Hi" });`;
  execFileSync(process.execPath, ["--input-type=module", "-e", program, rootDir]);
  const runtime = await createRuntime({ workspace: { rootDir }, env: {} });
  onTestFinished(() => runtime.close());
  expect((await runtime.stats({ workflow: "chat" })).workflows).toMatchObject([{ queued: 1, turns: { completed: 1 } }]);
});

test("one server shows what another has counted", async () => {
  const one = await serveDesk();
  await one.chat("s", "Hello");
  const other = await serveDesk({ rootDir: one.rootDir });
  await eventually(async () => expect((await statsOf(other, "workflow=chat")).turns.completed).toBe(1));
});

test("OpenTelemetry gets the GenAI metrics", async () => {
  const exporter = new InMemoryMetricExporter(1);
  const provider = new MeterProvider({ readers: [new PeriodicExportingMetricReader({ exporter })] });
  metrics.setGlobalMeterProvider(provider);
  onTestFinished(() => provider.shutdown().then(() => metrics.disable()));
  const desk = await serveDesk({ model: billed });
  for (const message of ["PRIVATE hello", "PRIVATE refuse"]) await desk.chat(message, message);
  await desk.server.close();

  const points = exporter
    .getMetrics()
    .flatMap(({ scopeMetrics }) => scopeMetrics.flatMap(({ metrics }) => metrics))
    .flatMap(({ descriptor, dataPoints }) => dataPoints.map((point) => ({ ...descriptor, ...point })));
  const attributes = {
    [conventions.ATTR_GEN_AI_OPERATION_NAME]: "chat",
    [conventions.ATTR_GEN_AI_PROVIDER_NAME]: "custom",
    [conventions.ATTR_GEN_AI_REQUEST_MODEL]: "billed",
  };
  const [duration, tokens] = [
    conventions.METRIC_GEN_AI_CLIENT_OPERATION_DURATION,
    conventions.METRIC_GEN_AI_CLIENT_TOKEN_USAGE,
  ];
  expect(points).toMatchObject([
    { name: duration, unit: "s", attributes, value: { count: 1 } },
    { name: duration, attributes: { "error.type": "refused" } },
    {
      name: tokens,
      unit: "{token}",
      attributes: { ...attributes, "gen_ai.token.type": "input" },
      value: { sum: 1_000 },
    },
    { name: tokens, attributes: { "gen_ai.token.type": "output" }, value: { sum: 100 } },
  ]);
});
