// Counts what happens, by workflow. The counts gather in memory and are added to the store's each second, so that a
// step waits for nothing. A label is a name from the workflow or the runtime, and never anyone's text.
import type { SessionRecord } from "../session/records.js";
import type { Session } from "../session/session.js";
import { DAY_MS } from "../spec/duration.js";
import type { Figure, FigureStore } from "../store/port.js";

const SAVE_MS = 1_000;

export const SPAN_MS = { hour: 3_600_000, day: DAY_MS };
/** How far back the figures go by the hour. Those by the day are kept. */
export const HOURS_KEPT_MS = 7 * SPAN_MS.day;

/** The upper bounds of each histogram's buckets, in seconds. They are stored as labels, so none may change. */
export const BOUNDS = {
  latency: [0.05, 0.1, 0.25, 0.5, 1, 1.5, 2, 3, 5, 7.5, 10, 15, 20, 30, 60, 120, 300],
  wait: [1, 5, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 14_400, 28_800, 43_200, 86_400, 172_800, 604_800],
};

export type Histogram = keyof typeof BOUNDS;
export type FigureName = "turns" | "blocked" | "errors" | "tokens" | "cost" | Histogram;
export type Measure = [name: FigureName, label: string, value: number];

/** In the order of a usage record. */
export const TOKEN_TYPES = ["input", "output", "cache_read", "cache_creation"] as const;

export function timing(name: Histogram, ms: number): Measure[] {
  const seconds = Math.max(0, ms) / 1_000;
  return [
    [name, String(BOUNDS[name].find((bound) => seconds <= bound) ?? "+Inf"), 1],
    [name, "sum", seconds],
  ];
}

/** What a record counts for, given the session as it was before that record. */
export function measuresOf({ pending }: Session, record: SessionRecord, now: number): Measure[] {
  switch (record.type) {
    case "end":
      return [["turns", record.ending.kind, 1]];
    case "call":
    case "result":
      return record.blocked ? [["blocked", record.blocked.rule, 1]] : [];
    case "usage": {
      const tokens = record.estimated ? [] : record.tokens;
      const measures = tokens.map((count = 0, index): Measure => ["tokens", TOKEN_TYPES[index] ?? "", count]);
      return record.costUsd === undefined || record.estimated ? measures : [...measures, ["cost", "", record.costUsd]];
    }
    case "turn":
      // A child's decision is counted in the child.
      return record.disposition === "decide" && pending && !pending.child
        ? timing("wait", now - Date.parse(pending.parkedAt))
        : [];
    default:
      return [];
  }
}

/** A program that never closes its runtime still has its last counts stored. */
const unsaved = new Set<Meter>();
const saveAll = (): void => {
  for (const meter of unsaved) void meter.save();
};

export class Meter {
  readonly #store: FigureStore;
  readonly #now: () => number;
  /** By workflow, name and label. */
  #counted = new Map<string, Map<FigureName, Map<string, number>>>();
  #timer: NodeJS.Timeout | undefined;
  #saving = Promise.resolve();

  constructor(store: FigureStore, now: () => number) {
    this.#store = store;
    this.#now = now;
  }

  count(workflow: string, measures: readonly Measure[]): void {
    if (measures.length === 0) return;
    for (const measure of measures) this.#add(workflow, measure);
    if (this.#timer) return;
    this.#timer = setTimeout(() => this.save(), SAVE_MS).unref();
    if (unsaved.size === 0) process.once("beforeExit", saveAll);
    unsaved.add(this);
  }

  /** Never rejects. What the store did not take goes with the next save. */
  save(): Promise<void> {
    clearTimeout(this.#timer);
    this.#timer = undefined;
    if (unsaved.delete(this) && unsaved.size === 0) process.off("beforeExit", saveAll);
    this.#saving = this.#saving.then(() => this.#write());
    return this.#saving;
  }

  async #write(): Promise<void> {
    const counted = [...this.#counted].flatMap(([workflow, names]) =>
      [...names].flatMap(([name, labels]) => [...labels].map(([label, value]) => ({ workflow, name, label, value }))),
    );
    if (counted.length === 0) return;
    this.#counted = new Map();
    try {
      const now = this.#now();
      const figures = counted.flatMap((each): Figure[] => [
        { ...each, span: "hour", start: startOf("hour", now) },
        { ...each, span: "day", start: startOf("day", now) },
        { ...each, span: "all", start: 0 },
      ]);
      await this.#store.add(figures, now - HOURS_KEPT_MS - SPAN_MS.day);
    } catch {
      for (const { workflow, name, label, value } of counted) this.#add(workflow, [name, label, value]);
    }
  }

  #add(workflow: string, [name, label, value]: Measure): void {
    const labels = mapAt(mapAt(this.#counted, workflow), name);
    labels.set(label, (labels.get(label) ?? 0) + value);
  }
}

function mapAt<Key, Inner, Value>(maps: Map<Key, Map<Inner, Value>>, key: Key): Map<Inner, Value> {
  if (!maps.has(key)) maps.set(key, new Map());
  return maps.get(key) as Map<Inner, Value>;
}

export function startOf(span: keyof typeof SPAN_MS, time: number): number {
  return Math.floor(time / SPAN_MS[span]) * SPAN_MS[span];
}
