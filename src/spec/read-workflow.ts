import { checkGraph } from "./check-graph.js";
import { checkGuarantees, warnOfOpenCalls } from "./check-guarantees.js";
import { checkLists, type HostFacts } from "./check-lists.js";
import { checkRules } from "./check-rules.js";
import { checkStates } from "./check-states.js";
import { checkTriggers } from "./check-triggers.js";
import type { FieldPath, Report } from "./diagnostics.js";
import type { Machine } from "./machine.js";
import { valueAt } from "./references.js";
import { routesFrom } from "./routes.js";
import { type WorkflowDocument, workflowSchema } from "./schema.js";
import { checkAgainst, type SchemaIssue } from "./schema-issues.js";
import { toMachine } from "./to-machine.js";
import { readYaml, type YamlFile } from "./yaml-file.js";

export interface WorkflowFile {
  yaml: YamlFile;
  /** When there are errors, these hold what could still be made out, for further checks only. */
  document?: WorkflowDocument;
  machine?: Machine;
}

export function readWorkflow(slug: string, text: string, facts: HostFacts): WorkflowFile {
  const yaml = readYaml(text, `workflows/${slug}/workflow.yaml`, isGuardValue);
  const dropped = new Set<string>();
  const document = yaml.value === undefined ? undefined : salvage(yaml, dropped);
  if (!document) return { yaml };

  const machine = toMachine(slug, document);
  // What follows only from a field having been dropped is not news.
  const report: Report = (severity, path, message) => {
    if (!dropped.has(fieldOf(path).join("."))) yaml.report(severity, path, message);
  };
  checkStates(machine, document, report);
  checkTriggers(machine, document, report);
  checkLists(machine, facts, report);
  checkRules(machine, document, facts, report);
  checkGuarantees(machine, facts, report);
  if (machine.triggers.size === 0 && ![...dropped].some((field) => field.endsWith(".triggers"))) {
    report(
      "error",
      ["states"],
      "No state declares a trigger, so nothing can start. Add 'triggers: { manual: }' to one.",
    );
  }
  if (machine.budget.maxCostUsd !== undefined && facts.priced === false) {
    const remedy = "Set ARCHMAX_PRICE_INPUT and ARCHMAX_PRICE_OUTPUT, or 'pricing' in the config.";
    report("error", ["budget", "maxCostUsd"], `maxCostUsd cannot be enforced without prices. ${remedy}`);
  }
  if (!machine.instructions?.trim()) {
    report("warning", ["instructions"], "The workflow has no instructions. Add some, to say what the agent is for.");
  }
  if (dropped.size === 0 && isConnected(machine)) {
    checkGraph(machine, report);
    warnOfOpenCalls(machine, facts, report);
  }
  return { yaml, document, machine };
}

/** Whether a path leads to a glob under an entry's `args`: the only one, or one of a list. */
function isGuardValue(path: FieldPath): boolean {
  const args = typeof path.at(-1) === "number" ? -3 : -2;
  const isHostData = fieldOf(path).at(-1) === "metadata" || fieldOf(path).at(-1) === "triggers";
  return path.at(args) === "args" && typeof path.at(args - 1) === "number" && !isHostData;
}

/** Without a start, or with an edge to nowhere, warnings about the graph would only echo that error. */
function isConnected({ states, triggers }: Machine): boolean {
  return triggers.size > 0 && [...states.values()].flatMap(routesFrom).every(({ to }) => states.has(to));
}

/** Reports what misses the schema and drops it, so that the rest can be checked in the same pass. */
function salvage(yaml: YamlFile, dropped: Set<string>): WorkflowDocument | undefined {
  let value: unknown = yaml.value ?? {};
  for (let isFirst = true; ; isFirst = false) {
    const checked = checkAgainst(workflowSchema, value);
    if ("data" in checked) return checked.data;
    if (isFirst) {
      for (const { path, message } of checked.issues) yaml.report("error", path, message);
      // The copy also parts what aliases share.
      value = JSON.parse(JSON.stringify(value));
    }
    if (checked.issues.filter((issue) => drop(value, issue, dropped)).length === 0) return undefined;
  }
}

/** Says whether there was anything to drop. */
function drop(value: unknown, { path, unknownKey }: SchemaIssue, dropped: Set<string>): boolean {
  const field = (unknownKey ? path : fieldOf(path)).map(String);
  const key = field.at(-1);
  const parent = valueAt(value, field.slice(0, -1));
  if (key === undefined || typeof parent !== "object" || parent === null || !Object.hasOwn(parent, key)) return false;
  dropped.add(field.join("."));
  return Reflect.deleteProperty(parent, key);
}

/** The key of the root, or of a state, that a path lies under. */
function fieldOf(path: FieldPath): FieldPath {
  return path.slice(0, path[0] === "states" ? 3 : 1);
}
