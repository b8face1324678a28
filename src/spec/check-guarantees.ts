// That each guarantee speaks of things that exist. The proof is in policy/guarantees.ts.
import { type HostFacts, listingsOf } from "./check-lists.js";
import { findState } from "./check-states.js";
import type { Report } from "./diagnostics.js";
import type { Guarantee, Machine } from "./machine.js";
import { didYouMean } from "./suggest.js";
import { CONTROL_TOOLS, DEFAULT_TOOLS } from "./tool-names.js";

export function checkGuarantees(machine: Machine, facts: HostFacts, report: Report): void {
  const granted = listingsOf(machine, "tools").flatMap(({ entry, isGrant }) => (isGrant ? entry.tool : []));
  const tools = new Set([...DEFAULT_TOOLS, ...CONTROL_TOOLS, ...granted, ...(facts.tools ?? [])]);
  for (const [index, { tool, state, after }] of machine.guarantees.entries()) {
    const path = ["guarantees", index];
    if ((tool === undefined) === (state === undefined)) {
      report("error", path, "A guarantee is about either a 'tool' or a 'state'. Give exactly one.");
    }
    // A misspelt tool is never called, so its guarantee would hold and protect nothing.
    if (tool !== undefined && facts.tools && !tools.has(tool)) {
      const remedy = didYouMean(tool, tools, "Correct the name.");
      report("error", [...path, "tool"], `Nothing grants or provides a tool '${tool}'. ${remedy}`);
    }
    if (state !== undefined) findState(machine, state, [...path, "state"], report);
    for (const milestone of after) {
      const targets = findState(machine, milestone.state, [...path, "after"], report)?.transitions.map(({ to }) => to);
      if (!targets || targets.some((to) => to === (milestone.to ?? to))) continue;
      const edge = milestone.to === undefined ? "to leave by" : `to '${milestone.to}'`;
      const remedy = didYouMean(milestone.to ?? "", targets, "Add the edge, or name another.");
      report("error", [...path, "after"], `'${milestone.state}' has no transition ${edge}. ${remedy}`);
    }
  }
}

/** A guarantee as a sentence, without its full stop. */
export function describeGuarantee({ tool, state, after }: Guarantee): string {
  const milestones = after.map(({ state, to }) => (to === undefined ? `'${state}'` : `'${state}' → '${to}'`));
  return `${tool === undefined ? `'${state}' is entered` : `'${tool}' is called`} only after ${milestones.join(" and ")}`;
}
