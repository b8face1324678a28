// Reads and checks every workflow and case of a run, before any of it starts.
import { InvalidInputError } from "../base/errors.js";
import { quoted } from "../base/text.js";
import { type Diagnostic, isError } from "../spec/diagnostics.js";
import type { Definition } from "../spec/machine.js";
import { CaseLoadError } from "./errors.js";
import { type Case, readCases } from "./read-case.js";
import type { Stage } from "./stage.js";

interface Suite {
  definition: Definition;
  cases: Case[];
}

export async function loadSuites(stage: Stage, workflow: string | undefined, filter = ""): Promise<Suite[]> {
  const runtime = await stage.runtime();
  const all = runtime.workflows();
  const slugs = workflow === undefined ? all : [workflow];
  // With no workflow at all, asking for the only one says what is missing.
  if (slugs.length === 0) await runtime.workflow();

  const wanted = filter.toLowerCase().replaceAll("\\", "/");
  const suites: Suite[] = [];
  const errors: Diagnostic[] = [];
  for (const slug of slugs) {
    const { definition } = await runtime.workflow(slug);
    const { cases, diagnostics } = readCases(stage.options.rootDir, slug, definition);
    if (!definition.machine.disabled) errors.push(...diagnostics.filter(isError));
    suites.push({ definition, cases: cases.filter((testCase) => isWanted(testCase, wanted)) });
  }
  if (errors.length > 0) throw new CaseLoadError(errors);
  if (filter !== "" && suites.every(({ cases }) => cases.length === 0)) {
    throw new InvalidInputError(
      `No case of ${quoted(slugs)} has '${filter}' in its title or in its path under tests/.`,
    );
  }
  return suites;
}

/** A path from further up, as a shell completes it, names its case too. */
function isWanted({ title, name, file }: Case, wanted: string): boolean {
  return [title, name].some((text) => text.toLowerCase().includes(wanted)) || wanted.endsWith(file.toLowerCase());
}
