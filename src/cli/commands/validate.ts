import { misnamedCases, readCases } from "../../cases/read-case.js";
import { describeGuarantee } from "../../spec/check-guarantees.js";
import { type Diagnostic, formatDiagnostic, isError } from "../../spec/diagnostics.js";
import type { Context } from "../context.js";
import { printDiagnostics } from "../diagnostics.js";
import { counted, stdout } from "../terminal.js";

export async function run(context: Context, [named]: [string | undefined]): Promise<number> {
  const runtime = await context.runtime();
  const all = runtime.workflows();
  // With no workflow at all, asking for the only one says what is missing.
  const slugs = named === undefined ? (all.length > 0 ? all : [(await runtime.workflow()).slug]) : [named];
  const found = new Map<string, Diagnostic>();
  const proved: string[] = [];
  for (const slug of slugs) {
    const { definition, diagnostics } = await runtime.inspect(slug);
    const { rootDir } = runtime.options;
    const cases = readCases(rootDir, slug, definition);
    for (const diagnostic of [...diagnostics, ...cases.diagnostics, ...misnamedCases(rootDir, slug)])
      found.set(formatDiagnostic(diagnostic), diagnostic);
    proved.push(...(definition?.machine.guarantees ?? []).map((each) => `${slug}: ${describeGuarantee(each)}`));
  }

  const diagnostics = [...found.values()];
  const errors = diagnostics.filter(isError).length;
  context.result({ valid: errors === 0, diagnostics }, () => {
    printDiagnostics(stdout, context.options.root, diagnostics);
    for (const guarantee of proved) stdout.line(["green", "✓ proved "], guarantee);
    const counts = `${counted(errors, "error")}, ${counted(diagnostics.length - errors, "warning")}`;
    stdout.line(errors > 0 ? ["red", `✗ ${slugs.join(", ")}`] : ["green", `✓ ${slugs.join(", ")}`], `: ${counts}`);
  });
  return errors > 0 ? 1 : 0;
}
