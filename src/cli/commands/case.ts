import { writeCase } from "../../cases/write-case.js";
import { printCase } from "../case-report.js";
import type { Context } from "../context.js";
import { stdout } from "../terminal.js";
import { runCases } from "./test.js";

export async function run(context: Context<{ name?: string }>, [sessionId]: [string]): Promise<number> {
  const written = await writeCase(await context.runtime(), sessionId, context.options.name);
  const { workflow, file, fixtures } = written;
  if (!context.options.json) for (const path of [file, ...fixtures]) stdout.line(`Wrote ${path}`);

  const { cases, failed } = await runCases(context, { workflow, filter: file });
  context.result({ ...written, result: cases[0] }, () => {
    for (const result of cases) printCase(result);
    if (failed > 0) stdout.line("The replay differs from the session. The case is kept, for you to edit or remove.");
  });
  return failed > 0 ? 1 : 0;
}
