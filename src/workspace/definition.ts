// Reads a workflow's folder, and those of the workflows that it calls.
import { join } from "node:path";
import { proveGuarantees } from "../policy/guarantees.js";
import { type HostFacts, listingsOf } from "../spec/check-lists.js";
import { checkRuleArguments } from "../spec/check-rules.js";
import { writtenHooks } from "../spec/check-states.js";
import {
  type Diagnostic,
  type FieldPath,
  fileError,
  isError,
  type Report,
  stopsLoad,
  WorkflowLoadError,
} from "../spec/diagnostics.js";
import type { Definition, Machine } from "../spec/machine.js";
import { readWorkflow, type WorkflowFile } from "../spec/read-workflow.js";
import { SLUG, SLUG_RULE, type WorkflowDocument } from "../spec/schema.js";
import { parseScript, positionIn } from "../spec/script-source.js";
import { fieldsReadFromText } from "../spec/text-answers.js";
import { delegateNamedBy } from "../spec/to-machine.js";
import type { YamlFile } from "../spec/yaml-file.js";
import { noSuchWorkflow, UnknownWorkflowError } from "./errors.js";
import { lookalikeOf, namesIn, readAuthored } from "./folders.js";
import { missingToolWarnings } from "./script-tools.js";
import { hasFrontMatter, type Skills } from "./skills.js";
import { defineFrom, type Sources } from "./snapshot.js";

export interface WorkspaceFacts extends HostFacts {
  brokenSkills?: Skills["broken"];
}

export interface Inspection {
  /** Present when every error, if there is any, is contained. */
  definition?: Definition;
  /** The workflow's own, and the errors of those that it calls. */
  diagnostics: Diagnostic[];
}

export function listWorkflows(rootDir: string): string[] {
  return namesIn(join(rootDir, "workflows")).filter((name) => holdsWorkflow(rootDir, name));
}

function holdsWorkflow(rootDir: string, name: string): boolean {
  return lookalikeOf(join(rootDir, "workflows", name), "workflow.yaml") !== undefined;
}

export async function loadDefinition(
  rootDir: string,
  slug: string,
  facts: WorkspaceFacts,
): Promise<{ definition: Definition; warnings: Diagnostic[] }> {
  const { definition, diagnostics } = await inspectWorkflow(rootDir, slug, facts);
  if (!definition) throw new WorkflowLoadError(slug, diagnostics);
  return { definition, warnings: diagnostics };
}

export async function inspectWorkflow(rootDir: string, slug: string, facts: WorkspaceFacts): Promise<Inspection> {
  // Only a well-formed name goes into a path unseen.
  const exists = (name: string): boolean =>
    SLUG.test(name) ? holdsWorkflow(rootDir, name) : listWorkflows(rootDir).includes(name);
  if (!exists(slug)) throw new UnknownWorkflowError(slug, listWorkflows(rootDir));
  const folders = new Map<string, Folder>();

  function visit(name: string, callers: readonly string[]): Folder {
    const folder = readFolder(rootDir, name, facts);
    folders.set(name, folder);
    const chain = [...callers, name];
    for (const { entry, path, isGrant } of folder.machine ? listingsOf(folder.machine, "tools") : []) {
      const child = delegateNamedBy(entry.tool);
      const problem = isGrant && child !== undefined && callProblem(child, chain);
      if (problem) folder.yaml?.report(chain.includes(child) ? "contained" : "error", path, problem);
    }
    return folder;
  }

  function callProblem(child: string, chain: readonly string[]): string | undefined {
    if (!exists(child)) return noSuchWorkflow(child, listWorkflows(rootDir));
    if (chain.includes(child)) {
      return `Workflows cannot call each other in a cycle: ${[...chain, child].join(" → ")}. Remove one of the grants.`;
    }
    const { machine } = folders.get(child) ?? visit(child, chain);
    if (!machine || machine.triggers.has("manual")) return undefined;
    return `The workflow '${child}' has no 'manual' trigger, which is how a caller enters it. Declare one there.`;
  }

  const own = visit(slug, []);
  const found = (): Diagnostic[] => [
    ...new Set([...folders.values()].flatMap((each) => each.diagnostics.filter((one) => each === own || isError(one)))),
  ];
  if (found().some(stopsLoad)) return { diagnostics: inOrder(found()) };

  const sources = new Map([...folders].flatMap(([name, { sources }]) => (sources ? [[name, sources] as const] : [])));
  const definition = defineFrom(slug, sources);
  const definitions = new Set([definition]);
  for (const each of definitions) {
    const report = folders.get(each.machine.slug)?.yaml?.report;
    if (report) checkRulesOnChildren(each, report);
    if (report) proveGuarantees(each, facts.essentialTools ?? [], report);
    for (const child of each.children.values()) definitions.add(child);
  }
  const diagnostics = inOrder(found());
  return diagnostics.some(stopsLoad) ? { diagnostics } : { definition, diagnostics };
}

/** A sub-workflow's arguments are known only once it has been read. */
function checkRulesOnChildren({ machine, children }: Definition, report: Report): void {
  for (const rule of machine.rules) {
    for (const tool of rule.tools) {
      const inputs = children.get(delegateNamedBy(tool) ?? "")?.machine.triggers.get("manual")?.requires;
      if (!inputs) continue;
      const argumentsOf = (): string[] => inputs.map(({ name }) => name);
      const typesOf = (_: string, argument: string): string[] | undefined => {
        const type = inputs.find(({ name }) => name === argument)?.type;
        return type && [type];
      };
      checkRuleArguments(rule, tool, { argumentsOf, typesOf }, report);
    }
  }
}

interface Folder extends Partial<WorkflowFile> {
  diagnostics: Diagnostic[];
  sources?: Sources;
}

function readFolder(rootDir: string, slug: string, facts: WorkspaceFacts): Folder {
  const folder = `workflows/${slug}`;
  const file = `${folder}/workflow.yaml`;
  const text = SLUG.test(slug)
    ? readAuthored(rootDir, file)
    : fileError(file, `A workflow's folder is named in ${SLUG_RULE}. Rename '${slug}'.`);
  if (typeof text !== "string") {
    const misnamed = `${folder}/${lookalikeOf(join(rootDir, folder), "workflow.yaml")}`;
    return { diagnostics: [text ?? fileError(misnamed, "This file must be named workflow.yaml. Rename it.")] };
  }
  const { yaml, document, machine } = readWorkflow(slug, text, facts);
  const { diagnostics } = yaml;
  if (!document || !machine) return { diagnostics };
  diagnostics.push(...enabledSkillErrors(machine, facts));
  const scripts = readScripts(rootDir, folder, document, yaml);
  diagnostics.push(...missingToolWarnings(machine, new Map(scripts), facts));
  return { yaml, machine, diagnostics, sources: { document, prose: readProse(rootDir, folder, diagnostics), scripts } };
}

/** Each place where the document names a script, a hook or a check. */
function namedScripts({ states, rules }: WorkflowDocument): { script?: string | null; field: FieldPath }[] {
  const ofStates = Object.entries(states).flatMap(([slug, state]) => {
    const hooks = writtenHooks(state ?? {}).map(({ hook, path }) => ({ script: hook.script, path }));
    const named = [{ script: state?.script, path: [] }, ...hooks];
    return named.map(({ script, path }) => ({ script, field: ["states", slug, ...path, "script"] }));
  });
  return [
    ...ofStates,
    ...(rules ?? []).map(({ check }, index) => ({ script: check, field: ["rules", index, "check"] })),
  ];
}

function readScripts(rootDir: string, folder: string, document: WorkflowDocument, yaml: YamlFile): Sources["scripts"] {
  const scripts = new Map<string, string>();
  for (const { script, field } of namedScripts(document)) {
    if (!script || scripts.has(script)) continue;
    const file = `${folder}/${script.replace(/^\.\//, "")}`;
    const source = readAuthored(rootDir, file);
    if (source === undefined) yaml.report("error", field, `There is no file ${file}. Create it, or correct the path.`);
    else if (typeof source === "object") yaml.diagnostics.push({ ...source, field: field.join(".") });
    else {
      scripts.set(script, source);
      yaml.diagnostics.push(...faultsOf(script, source).map((fault) => ({ ...fault, field: field.join("."), file })));
    }
  }
  return [...scripts];
}

function faultsOf(script: string, source: string): Omit<Diagnostic, "field" | "file">[] {
  const parsed = parseScript(source);
  if ("problem" in parsed) {
    const { problem, isImport, ...place } = parsed;
    const message = `${script} cannot run: ${problem}.`;
    return [{ severity: "error", message, ...place, ...(isImport && { contained: true }) }];
  }
  const [first] = fieldsReadFromText(parsed.program);
  if (!first) return [];
  const { tool, field, start } = first;
  const message = `${script} reads '${field}' from the answer of '${tool}', which is text and has no such field. Parse it first: JSON.parse(await tools.${tool}(…)).`;
  return [{ severity: "warning", message, ...positionIn(source, start) }];
}

function readProse(rootDir: string, folder: string, diagnostics: Diagnostic[]): string | undefined {
  const file = `${folder}/${lookalikeOf(join(rootDir, folder), "WORKFLOW.md") ?? "WORKFLOW.md"}`;
  const text = readAuthored(rootDir, file);
  if (typeof text === "object") diagnostics.push(text);
  if (typeof text !== "string") return undefined;
  if (hasFrontMatter(text)) {
    diagnostics.push(fileError(file, "WORKFLOW.md cannot have front matter. Move its settings to workflow.yaml."));
  }
  return text.replace(/<!--.*?(-->|$)/gs, "").trim() || undefined;
}

function enabledSkillErrors(machine: Machine, { brokenSkills }: WorkspaceFacts): Diagnostic[] {
  return listingsOf(machine, "skills").flatMap(({ entry, isGrant }) => (isGrant && brokenSkills?.get(entry)) || []);
}

function inOrder(diagnostics: Diagnostic[]): Diagnostic[] {
  const files = [...new Set(diagnostics.map(({ file }) => file))];
  return diagnostics.sort((a, b) => files.indexOf(a.file) - files.indexOf(b.file) || a.line - b.line);
}
