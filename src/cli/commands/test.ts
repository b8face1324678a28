import { mkdirSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { junitXml } from "../../cases/junit.js";
import { misnamedCases } from "../../cases/read-case.js";
import type { CaseResult, TestReport } from "../../cases/results.js";
import { runTests, type TestOptions } from "../../cases/run-tests.js";
import { listWorkflows } from "../../workspace/definition.js";
import { printCase, printCoverage } from "../case-report.js";
import type { Context } from "../context.js";
import { printDiagnostics } from "../diagnostics.js";
import { stderr, stdout } from "../terminal.js";

interface Options extends Pick<TestOptions, "live" | "record" | "repeat"> {
  coverage?: boolean;
  minCoverage?: number;
  junit?: string;
}

export async function run(context: Context<Options>, [first, second]: (string | undefined)[]): Promise<number> {
  const { root, json, live, record, repeat, coverage, minCoverage, junit } = context.options;
  const isFilter = first !== undefined && second === undefined && !listWorkflows(root).includes(first);
  const selection = isFilter ? { filter: first } : { workflow: first, filter: second };

  let heading: string | undefined;
  function onResult(result: CaseResult): void {
    if (result.workflow !== heading) stdout.line(["bold", result.workflow]);
    heading = result.workflow;
    printCase(result);
  }
  const report = await runCases(context, { ...selection, live, record, repeat, ...(!json && { onResult }) });
  if (junit !== undefined) {
    mkdirSync(dirname(junit), { recursive: true });
    writeFileSync(junit, junitXml(report));
  }

  for (const slug of selection.workflow === undefined ? listWorkflows(root) : [selection.workflow]) {
    printDiagnostics(stderr, root, misnamedCases(root, slug));
  }
  const { passed, failed, skipped } = report;
  const { percent } = report.coverage;
  const isCovered = percent >= (minCoverage ?? 0);
  if (report.cases.length === 0)
    stderr.line("There are no cases. Write one as workflows/<slug>/tests/<name>.test.yaml.");
  if (!json && (coverage || minCoverage !== undefined)) printCoverage(report.coverage);
  if (!isCovered) stderr.line(["red", "error: "], `Coverage is ${percent}%, below --min-coverage ${minCoverage}.`);
  context.result(report, () => {
    stdout.line();
    stdout.line([failed > 0 ? "red" : "green", `${passed} passed, ${failed} failed, ${skipped} skipped`]);
  });
  return failed === 0 && isCovered ? 0 : 1;
}

/** Runs cases in the command's workspace. They have nothing to resume, so SIGTERM cancels them as Ctrl-C does. */
export async function runCases(context: Context, options: TestOptions): Promise<TestReport> {
  const { root: rootDir, verbose } = context.options;
  context.onTerminate = () => context.interrupt();
  await context.applyEnvFile();
  const onEvent = verbose ? (event: unknown): void => stderr.json(event) : undefined;
  return runTests({ ...options, workspace: { rootDir }, onEvent, signal: context.signal });
}
