import type { SessionExport } from "../sdk/sessions.js";
import type { Definition, Machine } from "../spec/machine.js";

export interface Edge {
  from: string;
  to: string;
  kind: "transition" | "on_error" | "timeout";
}

export interface WorkflowCoverage {
  workflow: string;
  states: { total: number; missed: string[] };
  edges: { total: number; missed: Edge[] };
}

export interface Coverage {
  /** Of all states and edges together, rounded down to one decimal. */
  percent: number;
  workflows: WorkflowCoverage[];
}

/** Counts the states and edges that sessions reach. A child's count under its own workflow. */
export class CoverageCounter {
  readonly #machines = new Map<string, Machine>();
  readonly #reached = new Set<string>();

  /** Adds a workflow, and those that it can call, to what there is to cover. */
  include({ machine, children }: Definition): void {
    if (machine.disabled || this.#machines.has(machine.slug)) return;
    this.#machines.set(machine.slug, machine);
    for (const child of children.values()) this.include(child);
  }

  count({ workflow, log, children }: SessionExport): void {
    let from = "";
    for (const record of log) {
      if (record.type !== "move") continue;
      const { to, kind } = record;
      this.#reached.add(`${workflow} ${to}`);
      if (kind !== "trigger" && kind !== "reset") {
        this.#reached.add(
          edgeKey(workflow, { from, to, kind: kind === "on_error" || kind === "timeout" ? kind : "transition" }),
        );
      }
      from = to;
    }
    for (const child of children) this.count(child);
  }

  report(): Coverage {
    const workflows = Array.from(this.#machines.values(), (machine) => this.#coverageOf(machine));
    const parts = workflows.flatMap(({ states, edges }) => [states, edges]);
    const total = parts.reduce((sum, part) => sum + part.total, 0);
    const missed = parts.reduce((sum, part) => sum + part.missed.length, 0);
    return { percent: total === 0 ? 100 : Math.floor((1000 * (total - missed)) / total) / 10, workflows };
  }

  #coverageOf({ slug: workflow, states }: Machine): WorkflowCoverage {
    const edges = [...states.values()].flatMap(({ slug: from, transitions, onError, timeout }): Edge[] => [
      ...Array.from(new Set(transitions.map(({ to }) => to)), (to): Edge => ({ from, to, kind: "transition" })),
      ...(onError === undefined ? [] : [{ from, to: onError, kind: "on_error" } as const]),
      ...(timeout === undefined ? [] : [{ from, to: timeout.to, kind: "timeout" } as const]),
    ]);
    return {
      workflow,
      states: {
        total: states.size,
        missed: [...states.keys()].filter((slug) => !this.#reached.has(`${workflow} ${slug}`)),
      },
      edges: { total: edges.length, missed: edges.filter((edge) => !this.#reached.has(edgeKey(workflow, edge))) },
    };
  }
}

function edgeKey(workflow: string, { from, to, kind }: Edge): string {
  return `${workflow} ${from} ${kind} ${to}`;
}
