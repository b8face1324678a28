// The stored figures, as an operator reads them.
import { InvalidInputError } from "../base/errors.js";
import type { Host } from "../runtime/host.js";
import { BOUNDS, type FigureName, type Histogram, HOURS_KEPT_MS, SPAN_MS, startOf } from "../runtime/meter.js";
import type { Ending } from "../session/records.js";
import { parseDuration } from "../spec/duration.js";
import type { Backlog, Figure } from "../store/port.js";

const HOURLY_UP_TO_MS = 2 * SPAN_MS.day;
const LONGEST_MS = 400 * SPAN_MS.day;

export interface StatsQuery {
  workflow?: string;
  /** How far back to count, such as `24h` or `7d`. Without it the totals are for all time, and there are no buckets. */
  since?: string;
  /** The length of a bucket: an hour for up to 48 hours, and a day in UTC beyond, unless given. */
  step?: "hour" | "day";
}

export interface Stats {
  /** The start of the first bucket. */
  since?: string;
  step?: "hour" | "day";
  workflows: WorkflowStats[];
}

interface Totals {
  turns: Record<Ending["kind"], number>;
  /** Includes the tokens read from and written to the cache. */
  inputTokens: number;
  outputTokens: number;
  cacheReadTokens: number;
  /** Only where prices were configured. */
  costUsd?: number;
}

export interface WorkflowStats extends Totals {
  workflow: string;
  /** Blocked calls, by rule. */
  blocked: Record<string, number>;
  /** The inputs that wait in the store just now. */
  queued: number;
  /** `waiting` and `oldestAgeMs` are as of now. The median is estimated from a histogram. */
  decisions: { waiting: number; oldestAgeMs?: number; made: number; medianWaitMs?: number };
  /** Each retry is a call. The latency is that of the calls which were answered. */
  model: {
    calls: number;
    errors: Record<string, number>;
    meanLatencyMs?: number;
    medianLatencyMs?: number;
    p95LatencyMs?: number;
  };
  cacheCreationTokens: number;
  /** The part of the input tokens that was read from the cache, from 0 to 1. */
  cacheShare?: number;
  /** Oldest first. The last is still filling. */
  buckets: (Totals & { at: string })[];
}

/** One workflow's figures over some stretch of time, summed by name and label. */
export class Sums {
  readonly #byName = new Map<string, Map<string, number>>();

  constructor(figures: readonly Figure[] = []) {
    for (const { name, label, value } of figures) {
      const labels = this.#byName.get(name) ?? new Map<string, number>();
      this.#byName.set(name, labels.set(label, (labels.get(label) ?? 0) + value));
    }
  }

  labelled(name: FigureName): Record<string, number> {
    return Object.fromEntries(this.#byName.get(name) ?? []);
  }

  /** Each bucket counts what is in those before it too, so the last one counts everything. */
  histogram(name: Histogram): { buckets: { bound: number; count: number }[]; count: number; sum: number } {
    const labelled = this.labelled(name);
    let count = 0;
    const buckets = [...BOUNDS[name], Number.POSITIVE_INFINITY].map((bound) => {
      count += labelled[Number.isFinite(bound) ? bound : "+Inf"] ?? 0;
      return { bound, count };
    });
    return { buckets, count, sum: labelled.sum ?? 0 };
  }
}

export interface WorkflowFigures extends Backlog {
  figures: Figure[];
}

/** Covers the workflows in `present`, and any other that has a figure. */
export async function readFigures(
  { store, meter }: Pick<Host, "store" | "meter">,
  present: readonly string[],
  query: { workflow?: string; span: Figure["span"]; from: number },
): Promise<WorkflowFigures[]> {
  await meter.save();
  const [figures, backlogs] = await Promise.all([store.figures.read(query), store.figures.backlogs()]);
  const byWorkflow = new Map<string, WorkflowFigures>();
  function entryOf(workflow: string): WorkflowFigures {
    const entry = byWorkflow.get(workflow) ?? { workflow, queued: 0, waiting: 0, figures: [] };
    byWorkflow.set(workflow, entry);
    return entry;
  }
  for (const workflow of present) entryOf(workflow);
  for (const backlog of backlogs) Object.assign(entryOf(backlog.workflow), backlog);
  for (const figure of figures) entryOf(figure.workflow).figures.push(figure);
  return [...byWorkflow.values()]
    .filter(({ workflow }) => workflow === (query.workflow ?? workflow))
    .sort((left, right) => (left.workflow < right.workflow ? -1 : 1));
}

export async function readStats(host: Host, present: readonly string[], query: StatsQuery): Promise<Stats> {
  const now = host.now();
  const { step, starts } = windowOf(query, now);
  const [from] = starts;
  const found = await readFigures(host, present, { workflow: query.workflow, span: step ?? "all", from: from ?? 0 });
  return {
    ...(from !== undefined && { since: new Date(from).toISOString(), step }),
    workflows: found.map((each) => statsOf(each, starts, now)),
  };
}

/** The window begins with the bucket that `since` falls in. */
function windowOf({ since, step: given }: StatsQuery, now: number): { step?: "hour" | "day"; starts: number[] } {
  if (since === undefined) {
    if (given) throw new InvalidInputError("'step' needs 'since', such as 24h or 7d.");
    return { starts: [] };
  }
  const ms = parseDuration(since);
  if (ms === undefined || ms > LONGEST_MS) {
    throw new InvalidInputError("'since' is a duration such as 24h or 7d, of at most 400d. Leave it out for all time.");
  }
  const step = given ?? (ms > HOURLY_UP_TO_MS ? "day" : "hour");
  if (step === "hour" && ms > HOURS_KEPT_MS) {
    throw new InvalidInputError("Figures by the hour go back 7d. Use step=day, or a shorter 'since'.");
  }
  const starts: number[] = [];
  for (let start = startOf(step, now - ms); start <= now; start += SPAN_MS[step]) starts.push(start);
  return { step, starts };
}

function statsOf(found: WorkflowFigures, starts: readonly number[], now: number): WorkflowStats {
  const { workflow, queued, waiting, waitingSince, figures } = found;
  const sums = new Sums(figures);
  const totals = totalsOf(sums);
  const [latency, wait] = [sums.histogram("latency"), sums.histogram("wait")];
  const errors = sums.labelled("errors");
  const byStart = new Map(starts.map((start): [number, Figure[]] => [start, []]));
  for (const figure of figures) byStart.get(figure.start)?.push(figure);
  return {
    workflow,
    ...totals,
    cacheCreationTokens: sums.labelled("tokens").cache_creation ?? 0,
    cacheShare: totals.inputTokens > 0 ? totals.cacheReadTokens / totals.inputTokens : undefined,
    blocked: sums.labelled("blocked"),
    queued,
    decisions: {
      waiting,
      oldestAgeMs: waitingSince === undefined ? undefined : Math.max(0, now - waitingSince),
      made: wait.count,
      medianWaitMs: quantileMs(wait, 0.5),
    },
    model: {
      calls: Object.values(errors).reduce((all, count) => all + count, latency.count),
      errors,
      meanLatencyMs: latency.count > 0 ? Math.round((1_000 * latency.sum) / latency.count) : undefined,
      medianLatencyMs: quantileMs(latency, 0.5),
      p95LatencyMs: quantileMs(latency, 0.95),
    },
    buckets: Array.from(byStart, ([start, own]) => ({ at: new Date(start).toISOString(), ...totalsOf(new Sums(own)) })),
  };
}

export function totalsOf(sums: Sums): Totals {
  const { input = 0, output = 0, cache_read = 0 } = sums.labelled("tokens");
  return {
    turns: { completed: 0, parked: 0, failed: 0, rejected: 0, ...sums.labelled("turns") },
    inputTokens: input,
    outputTokens: output,
    cacheReadTokens: cache_read,
    costUsd: sums.labelled("cost")[""],
  };
}

/** Takes the values in a bucket to be evenly spread, as Prometheus does. With all in one bucket, their mean is better. */
function quantileMs({ buckets, count, sum }: ReturnType<Sums["histogram"]>, quantile: number): number | undefined {
  const rank = count * quantile;
  const index = buckets.findIndex((bucket) => bucket.count >= rank);
  const [below = { bound: 0, count: 0 }, bucket] = [buckets[index - 1], buckets[index]];
  if (count === 0 || !bucket) return undefined;
  if (bucket.count - below.count === count) return Math.round((1_000 * sum) / count);
  const width = Number.isFinite(bucket.bound) ? bucket.bound - below.bound : 0;
  return Math.round(1_000 * (below.bound + (width * (rank - below.count)) / (bucket.count - below.count)));
}
