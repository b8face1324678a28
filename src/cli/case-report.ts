// Cases and their coverage, as a terminal shows them.
import type { Coverage } from "../cases/coverage.js";
import { type CaseResult, failureLines } from "../cases/results.js";
import { type Span, stdout } from "./terminal.js";

const MARKS: Record<CaseResult["status"], Span> = {
  passed: ["green", "✓ "],
  failed: ["red", "✗ "],
  skipped: ["yellow", "- "],
};

export function printCase(result: CaseResult): void {
  const { status, title, warnings } = result;
  stdout.line("  ", MARKS[status], title, ["dim", `  ${factsOf(result).join(" · ")}`]);
  const details = status === "failed" ? failureLines(result) : warnings.map((warning) => `warning: ${warning}`);
  for (const line of details) stdout.line(`      ${line.replaceAll("\n", "\n        ")}`);
}

function factsOf({ status, skip, runs: { total, passed }, recorded, durationMs }: CaseResult): string[] {
  if (status === "skipped") return [skip === undefined ? "skipped" : `skipped: ${skip}`];
  return [
    ...(total > 1 ? [`${passed}/${total} runs passed (${Math.floor((100 * passed) / total)}%)`] : []),
    ...(recorded === undefined ? [] : [recorded ? "recorded" : "not recorded"]),
    `${durationMs} ms`,
  ];
}

export function printCoverage({ percent, workflows }: Coverage): void {
  const share = ({ total, missed }: { total: number; missed: unknown[] }): string =>
    `${total - missed.length}/${total}`;
  stdout.line();
  stdout.line(["bold", `Coverage: ${percent}%`]);
  for (const { workflow, states, edges } of workflows) {
    stdout.line(`  ${workflow}: ${share(states)} states, ${share(edges)} edges`);
    for (const state of states.missed) stdout.line(["yellow", "    not reached: "], state);
    for (const { from, to, kind } of edges.missed) {
      stdout.line(["yellow", "    not taken:   "], `${from} → ${to}`, kind === "transition" ? "" : ` (${kind})`);
    }
  }
}
