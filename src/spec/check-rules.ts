// That each rule can apply. A rule on a misspelt tool or argument would protect nothing, so these are errors.
import { quoted } from "../base/text.js";
import { checkNarrowing, type HostFacts, listingsOf } from "./check-lists.js";
import type { FieldPath, Report } from "./diagnostics.js";
import { DAY_MS, parseDuration } from "./duration.js";
import type { Limit, Machine, Rule } from "./machine.js";
import type { RuleDocument, WorkflowDocument } from "./schema.js";
import { didYouMean } from "./suggest.js";
import { delegateNamedBy } from "./to-machine.js";
import { CONTROL_TOOLS, DEFAULT_TOOLS, WORKFLOW_TOOL_PREFIX } from "./tool-names.js";

const LONGEST_DURATION_MS = 36_500 * DAY_MS;

/** What is known of the tools' arguments. */
type ArgumentFacts = Pick<HostFacts, "argumentsOf" | "typesOf">;

export function checkRules(machine: Machine, document: WorkflowDocument, facts: HostFacts, report: Report): void {
  const granted = new Set(listingsOf(machine, "tools").flatMap(({ entry, isGrant }) => (isGrant ? entry.tool : [])));
  for (const [index, rule] of machine.rules.entries()) {
    const path = ["rules", index];
    if (!rule.check && !rule.limit && !rule.confirm) {
      report("error", path, "This rule does nothing. Give it a 'check', a 'limit' or a 'confirm'.");
    }
    for (const tool of rule.tools) {
      const problem = toolProblem(tool, facts);
      // A tool that is granted too may belong to an MCP server that is switched off, and then nothing can call it.
      if (problem)
        report(granted.has(tool) && !CONTROL_TOOLS.has(tool) ? "contained" : "error", [...path, "tool"], problem);
      else checkRuleArguments(rule, tool, facts, report);
    }
    checkNarrowing(rule, path, report);
    if (rule.limit) checkLimit(rule.limit, [...path, "limit"], report);
    checkDurations(document.rules?.[index], path, report);
    if (rule.confirm?.decider === "staff" && rule.confirm.by.includes("$user")) {
      report("error", [...path, "confirm", "by"], "'by' lists staff. For the session's sender, write 'confirm: user'.");
    }
  }
}

function toolProblem(tool: string, facts: HostFacts): string | undefined {
  if (facts.tools?.has(tool)) return undefined;
  const { tools, workflows } = facts;
  if (tool === "*") return "'*' is legal only in a denial. List each tool that the rule is for.";
  if (CONTROL_TOOLS.has(tool)) return `A rule cannot cover the control '${tool}'. Use a hook, 'requires' or 'locks'.`;
  const delegates = (workflows ?? []).map((slug) => WORKFLOW_TOOL_PREFIX + slug);
  const known = [...DEFAULT_TOOLS, ...(tools ?? []), ...delegates];
  const canTell = (delegateNamedBy(tool) === undefined ? tools : workflows) !== undefined;
  if (!canTell || known.includes(tool)) return undefined;
  return `There is no tool '${tool}'. ${didYouMean(tool, known, "Add it to archmax.config, or correct the name.")}`;
}

/** Each argument that a rule names must be one of `tool`'s, and a number where the rule does sums with it. */
export function checkRuleArguments(rule: Rule, tool: string, facts: ArgumentFacts, report: Report): void {
  const { args = {}, bounds = {}, limit, field } = rule;
  const named = [
    ...Object.keys(args).map((name) => ({ name, path: ["args", name], isNumber: false })),
    ...Object.keys(bounds).map((name) => ({ name, path: ["args", name], isNumber: true })),
    ...(limit?.per ?? []).map((name, index) => ({ name, path: ["limit", "per", index], isNumber: false })),
    ...Object.keys(limit?.sum ?? {}).map((name) => ({ name, path: ["limit", "sum", name], isNumber: true })),
  ];
  const known = facts.argumentsOf?.(tool);
  for (const { name, path, isNumber } of named) {
    const refuse = (message: string): void => report("error", [...field.split("."), ...path], message);
    const types = isNumber ? facts.typesOf?.(tool, name) : undefined;
    if (known && !known.includes(name)) {
      refuse(`'${tool}' has no argument '${name}'. ${didYouMean(name, known, `It takes ${quoted(known) || "none"}.`)}`);
    } else if (types && !types.includes("number") && !types.includes("integer")) {
      refuse(`The argument '${name}' of '${tool}' has the type ${quoted(types)}. Name one that is a number.`);
    }
  }
}

function checkLimit({ calls, sum }: Limit, path: FieldPath, report: Report): void {
  if (calls === undefined && Object.keys(sum).length === 0) {
    report("error", path, "This limit counts nothing. Give it 'calls', 'sum' or both.");
  }
}

function checkDurations(written: RuleDocument | undefined, path: FieldPath, report: Report): void {
  const durations = [
    { text: written?.limit?.within, field: ["limit", "within"] },
    { text: typeof written?.confirm === "object" ? written.confirm.timeout : undefined, field: ["confirm", "timeout"] },
  ];
  for (const { text, field } of durations) {
    const ms = text === undefined ? 1 : parseDuration(text);
    if (ms && ms <= LONGEST_DURATION_MS) continue;
    report(
      "error",
      [...path, ...field],
      `'${text}' is not a duration of up to 100 years. Write it like 30m, 24h or 2d.`,
    );
  }
}
