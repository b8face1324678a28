// Finds a workflow's case files and reads them.
import { readdirSync, statSync } from "node:fs";
import { basename, join, sep } from "node:path";
import { type Diagnostic, fileError, isError } from "../spec/diagnostics.js";
import type { Definition } from "../spec/machine.js";
import { readYaml, type YamlFile } from "../spec/yaml-file.js";
import { readAuthored } from "../workspace/folders.js";
import { type CaseDocument, caseSchema } from "./case-schema.js";
import { checkCase } from "./check-case.js";
import { checkNames } from "./check-names.js";
import type { Step } from "./steps.js";

const CASE_SUFFIX = /\.test\.ya?ml$/i;
/** A postcode or a telephone number, which YAML would read as a number and so change. */
const LOOKS_LIKE_ID = /^[0+]\d+$/;

export interface Case {
  /** Its path under `tests/`. */
  name: string;
  /** Its path in the workspace. */
  file: string;
  testsDir: string;
  title: string;
  document: CaseDocument;
  steps: Step[];
  source: YamlFile;
}

/**
 * The cases that are well formed, in the order of their paths, and what is wrong with any of them. The states that
 * they name are checked if the workflow has a `definition`.
 */
export function readCases(
  rootDir: string,
  workflow: string,
  definition: Definition | undefined,
): { cases: Case[]; diagnostics: Diagnostic[] } {
  const folder = `workflows/${workflow}/tests`;
  const testsDir = join(rootDir, folder);
  const names = yamlFilesIn(testsDir).filter((name) => CASE_SUFFIX.test(name));
  const read = names.map((name) => readCase(rootDir, { name, file: `${folder}/${name}`, testsDir }, definition));
  return {
    cases: read.flatMap(({ testCase }) => testCase ?? []),
    diagnostics: read.flatMap(({ diagnostics }) => diagnostics),
  };
}

/** A warning for each file that has a case's `steps` and not its suffix, and so never runs. */
export function misnamedCases(rootDir: string, workflow: string): Diagnostic[] {
  const folder = `workflows/${workflow}/tests`;
  return yamlFilesIn(join(rootDir, folder)).flatMap((name) => {
    const file = `${folder}/${name}`;
    const text = CASE_SUFFIX.test(name) ? undefined : readAuthored(rootDir, file);
    if (typeof text !== "string" || !/^steps:/m.test(text)) return [];
    return {
      ...fileError(file, "This looks like a case, and is not run. End its name in .test.yaml."),
      severity: "warning",
    };
  });
}

/** Hidden files are editors' locks and macOS's `._` companions. */
function yamlFilesIn(testsDir: string): string[] {
  if (!statSync(testsDir, { throwIfNoEntry: false })?.isDirectory()) return [];
  return readdirSync(testsDir, { recursive: true, encoding: "utf8" })
    .filter((path) => /\.ya?ml$/i.test(path) && !basename(path).startsWith("."))
    .map((path) => path.replaceAll(sep, "/"))
    .sort();
}

function readCase(
  rootDir: string,
  place: Pick<Case, "name" | "file" | "testsDir">,
  definition: Definition | undefined,
): { testCase?: Case; diagnostics: Diagnostic[] } {
  const { name, file, testsDir } = place;
  const text = readAuthored(rootDir, file) ?? fileError(file, "This is a link to nothing. Mend it, or remove it.");
  if (typeof text !== "string") return { diagnostics: [text] };
  const source = readYaml(text, file, (_, written) => LOOKS_LIKE_ID.test(written));
  const document = source.parse(caseSchema);
  for (const { severity = "error", path, message } of document ? checkCase(document, testsDir) : []) {
    source.report(severity, path, message);
  }
  if (document && definition) checkNames(document, definition, source.report);
  const { diagnostics } = source;
  if (!document || diagnostics.some(isError)) return { diagnostics };

  const steps = (document.steps ?? []).flatMap((step, index) =>
    Object.entries(step).map(
      ([key, value]) => ({ name: key, value, line: source.locate(["steps", index]).line }) as Step,
    ),
  );
  const title = document.title ?? name.replace(CASE_SUFFIX, "");
  return { testCase: { ...place, title, document, steps, source }, diagnostics };
}
