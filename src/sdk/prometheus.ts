// The figures of all time, in Prometheus's text format. They are the store's, so every server gives the same.
import { AggregatorRegistry } from "prom-client";
import type { Host } from "../runtime/host.js";
import { type Histogram, TOKEN_TYPES } from "../runtime/meter.js";
import { readFigures, Sums, totalsOf, type WorkflowFigures } from "./stats.js";

type Source = WorkflowFigures & { sums: Sums; now: number };
type Sample = { value: number; labels?: Record<string, string | number>; suffix?: string };
type Metric = [name: string, type: "counter" | "gauge" | "histogram", help: string, (source: Source) => Sample[]];

const METRICS: Metric[] = [
  ["turns_total", "counter", "Turns, by how they ended.", ({ sums }) => by("ending", totalsOf(sums).turns)],
  ["blocked_calls_total", "counter", "Blocked calls, by rule.", ({ sums }) => by("rule", sums.labelled("blocked"))],
  ["queue_depth", "gauge", "Inputs that wait in the store.", ({ queued }) => one(queued)],
  ["decisions_waiting", "gauge", "Decisions that wait for a person.", ({ waiting }) => one(waiting)],
  [
    "decision_oldest_age_seconds",
    "gauge",
    "How long the oldest waiting decision has waited.",
    ({ now, waitingSince = now }) => one(Math.max(0, now - waitingSince) / 1_000),
  ],
  ["decision_wait_seconds", "histogram", "How long decisions waited.", ({ sums }) => histogram(sums, "wait")],
  ["model_latency_seconds", "histogram", "How long models took to answer.", ({ sums }) => histogram(sums, "latency")],
  [
    "model_errors_total",
    "counter",
    "Failed model calls, by fault.",
    ({ sums }) => by("fault", sums.labelled("errors")),
  ],
  [
    "model_tokens_total",
    "counter",
    "Tokens, by type. The input includes the two cache types.",
    ({ sums }) => TOKEN_TYPES.map((type) => ({ labels: { type }, value: sums.labelled("tokens")[type] ?? 0 })),
  ],
  [
    "model_cache_share",
    "gauge",
    "The part of all input tokens that was read from the cache.",
    ({ sums }) => {
      const { inputTokens, cacheReadTokens } = totalsOf(sums);
      return inputTokens > 0 ? one(cacheReadTokens / inputTokens) : [];
    },
  ],
  ["model_cost_usd_total", "counter", "The cost of model calls.", ({ sums }) => one(totalsOf(sums).costUsd)],
];

export async function prometheusText(host: Host, present: readonly string[]): Promise<string> {
  const found = await readFigures(host, present, { span: "all", from: 0 });
  const sources = found.map((each) => ({ ...each, sums: new Sums(each.figures), now: host.now() }));
  const metrics = METRICS.map(([shortName, type, help, samplesOf]) => {
    const name = `archmax_${shortName}`;
    const values = sources.flatMap((source) =>
      samplesOf(source).map(({ value, labels, suffix = "" }) => ({
        metricName: name + suffix,
        labels: { workflow: source.workflow, ...labels },
        value,
      })),
    );
    return { name, type, help, values, aggregator: "first" };
  });
  // This is the library's way in for figures that were counted elsewhere.
  return AggregatorRegistry.aggregate([metrics]).metrics();
}

function one(value: number | undefined): Sample[] {
  return value === undefined ? [] : [{ value }];
}

function by(label: string, counts: Record<string, number>): Sample[] {
  return Object.entries(counts).map(([name, value]) => ({ labels: { [label]: name }, value }));
}

function histogram(sums: Sums, name: Histogram): Sample[] {
  const { buckets, count, sum } = sums.histogram(name);
  return [
    ...buckets.map(({ bound, count }) => ({
      suffix: "_bucket",
      labels: { le: Number.isFinite(bound) ? bound : "+Inf" },
      value: count,
    })),
    { suffix: "_sum", value: sum },
    { suffix: "_count", value: count },
  ];
}
