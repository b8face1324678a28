// That each guarantee speaks of things that exist, and what the guarantees leave open. The proof is in policy/guarantees.ts.
import { quoted } from "../base/text.js";
import { type HostFacts, listingsOf } from "./check-lists.js";
import { findState } from "./check-states.js";
import type { Report } from "./diagnostics.js";
import type { Guarantee, Machine, ToolEntry } from "./machine.js";
import { reach } from "./routes.js";
import { didYouMean } from "./suggest.js";
import { delegateNamedBy } from "./to-machine.js";
import { CONTROL_TOOLS, DEFAULT_TOOLS, isBuiltIn, READING_TOOLS } from "./tool-names.js";

export function checkGuarantees(machine: Machine, facts: HostFacts, report: Report): void {
  const granted = listingsOf(machine, "tools").flatMap(({ entry, isGrant }) => (isGrant ? entry.tool : []));
  const tools = new Set([...DEFAULT_TOOLS, ...CONTROL_TOOLS, ...granted, ...(facts.tools ?? [])]);
  for (const [index, { tool, state, after, calls }] of machine.guarantees.entries()) {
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
    const isDecided = after.some((milestone) => machine.states.get(milestone.state)?.type === "human");
    if (calls !== 1 && (tool === undefined || !isDecided)) {
      const problem = "'calls' counts the calls of a tool that one decision admits";
      report("error", [...path, "calls"], `${problem}, so it needs a 'tool', and a human state under 'after'.`);
    }
    for (const milestone of after) {
      const targets = findState(machine, milestone.state, [...path, "after"], report)?.transitions.map(({ to }) => to);
      if (!targets || targets.some((to) => to === (milestone.to ?? to))) continue;
      const edge = milestone.to === undefined ? "to leave by" : `to '${milestone.to}'`;
      const remedy = didYouMean(milestone.to ?? "", targets, "Add the edge, or name another.");
      report("error", [...path, "after"], `'${milestone.state}' has no transition ${edge}. ${remedy}`);
    }
  }
}

/** Warns where a workflow looks as if a person's decision covered a call, and it does not. */
export function warnOfOpenCalls(machine: Machine, facts: HostFacts, report: Report): void {
  const undecided = reach(machine, ({ kind }) => kind !== "human");
  const reached = reach(machine);
  const guaranteed = new Set(machine.guarantees.map(({ tool }) => tool));
  const rulesOn = (tool: string): Machine["rules"] => machine.rules.filter(({ tools }) => tools.includes(tool));
  const writes = (tool: string): boolean => !READING_TOOLS.has(tool) && !facts.readOnlyTools?.has(tool);
  const grants = listingsOf(machine, "tools").filter(({ entry, isGrant }) => isGrant && writes(entry.tool));
  const early = grants.filter(({ state }) => !state || undecided.has(state.slug)).map(({ entry }) => entry.tool);
  const needNoWarning = new Set([...early, ...guaranteed, ...(facts.essentialTools ?? [])]);

  for (const { entry, path, state } of grants) {
    const { tool } = entry;
    if (state && !reached.has(state.slug)) continue;
    const isHostTool = facts.tools?.has(tool) ?? (!isBuiltIn(tool) && !delegateNamedBy(tool));
    if (isHostTool && !needNoWarning.has(tool) && rulesOn(tool).length === 0) {
      needNoWarning.add(tool);
      const remedy = `Add 'guarantees: [{ tool: ${tool}, after: <the human state> }]' or a rule, or mark the tool readOnly.`;
      const problem = `'${tool}' is reached only after a person decides, but nothing holds it to one call for each decision.`;
      report("warning", path, `${problem} ${remedy}`);
    }

    const byModel = !state || state.type === "agent" || state.type === "grader";
    const isReviewed = rulesOn(tool).some(({ check, confirm }) => check || confirm);
    const free = guaranteed.has(tool) && byModel && !isReviewed && freeArguments(entry, facts);
    if (free) {
      const remedy = `Bind them to the facts, as in 'args: { name: ["\${{name}}"] }', or make the call in a code state.`;
      report("warning", path, `The model is free to choose ${free} in its guaranteed call of '${tool}'. ${remedy}`);
    }
  }
}

/** Optional text, such as a remark, may stay free once some argument is bound. */
function freeArguments({ tool, args = {}, bounds = {}, paths }: ToolEntry, facts: HostFacts): string | undefined {
  const narrowed = Object.keys(args).filter((name) => !args[name]?.some((glob) => /^\*+$/.test(glob)));
  const bound = [...narrowed, ...Object.keys(bounds)];
  if (bound.length === 0 && !paths) return "the arguments";
  const isNumber = (name: string): boolean =>
    facts.typesOf?.(tool, name)?.some((type) => type === "number" || type === "integer") ?? false;
  const weighty = facts
    .argumentsOf?.(tool)
    ?.filter((name) => isNumber(name) || facts.requiredOf?.(tool)?.includes(name));
  const free = weighty?.filter((name) => !bound.includes(name)) ?? [];
  return free.length > 0 && !paths ? `the arguments ${quoted(free)}` : undefined;
}

/** A guarantee as a sentence, without its full stop. */
export function describeGuarantee({ tool, state, after }: Guarantee): string {
  const milestones = after.map(({ state, to }) => (to === undefined ? `'${state}'` : `'${state}' → '${to}'`));
  return `${tool === undefined ? `'${state}' is entered` : `'${tool}' is called`} only after ${milestones.join(" and ")}`;
}
