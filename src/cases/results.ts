// What a run of cases reports.

import { shorten } from "../base/text.js";
import type { TrailStep } from "../session/history.js";
import type { Coverage } from "./coverage.js";

export interface TestReport {
  passed: number;
  failed: number;
  skipped: number;
  durationMs: number;
  /** By workflow, then by file. */
  cases: CaseResult[];
  coverage: Coverage;
}

export interface CaseResult {
  workflow: string;
  /** Relative to the workspace. */
  file: string;
  title: string;
  status: "passed" | "failed" | "skipped";
  /** Why it was skipped, if a reason was given. */
  skip?: string;
  durationMs: number;
  /** How often it ran and passed. With `repeat`, the other fields show its first failing run. */
  runs: { total: number; passed: number };
  /** With `record`, whether it wrote its answers into the file. */
  recorded?: boolean;
  steps: StepResult[];
  failures: Failure[];
  /** The path that the session took. */
  trail: TrailStep[];
  /** The agent's calls that were blocked or failed, in order, with what it was told. */
  callErrors: { tool: string; error: string }[];
  /** How its last turn ended, in words. */
  ending?: string;
  warnings: string[];
}

export interface StepResult {
  /** The step's key, such as `send` or `reachedState`. */
  name: string;
  line: number;
  status: "passed" | "failed" | "not-executed";
}

export interface Failure {
  line: number;
  /** The assertion as it is written. Absent when an action or the model's script is at fault. */
  expected?: string;
  actual: string;
}

const SHOWN_CHARS = 2_000;
const SHOWN_CALL_ERRORS = 5;

/** A failed case in plain lines: each failure with its place, then the path and what was left undone. */
export function failureLines({ file, failures, trail, callErrors, ending, steps, warnings }: CaseResult): string[] {
  const unexecuted = steps.filter(({ status }) => status === "not-executed");
  const lines = [
    ...failures.flatMap(({ line, expected, actual }) =>
      expected === undefined
        ? [`${file}:${line}`, `  ${actual}`]
        : [`${file}:${line}`, `  expected  ${expected}`, `  actual    ${actual}`],
    ),
    ...(trail.length > 0 ? [`path: ${trail.map(pathStep).join(" → ")}`] : []),
    ...callErrors
      .filter(({ error }) => !failures.some(({ actual }) => error.includes(actual)))
      .slice(-SHOWN_CALL_ERRORS)
      .map(({ tool, error }) => `${tool} answered: ${error}`),
    ...(ending && !failures.some(({ actual }) => actual === ending) ? [`last turn: ${ending}`] : []),
    ...warnings.map((warning) => `warning: ${warning}`),
    ...(unexecuted.length > 0
      ? [`not executed: ${unexecuted.map(({ name, line }) => `${name} (line ${line})`).join(", ")}`]
      : []),
  ];
  return lines.map((line) => shorten(line, SHOWN_CHARS));
}

function pathStep({ to, kind, reason, workflow, status }: TrailStep): string {
  if (kind === "sub-workflow") return `[${workflow}: ${status}]`;
  return kind === "on_error" ? `${to} (on_error: ${shorten(reason ?? "", 300)})` : `${to} (${kind})`;
}
