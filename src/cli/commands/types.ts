import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Context } from "../context.js";
import { stdout } from "../terminal.js";

export async function run(context: Context<{ output?: string }>): Promise<undefined> {
  const { root, output: file = join(root, "archmax-types.d.ts") } = context.options;
  const runtime = await context.runtime();
  const text = await runtime.declarations();
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, text);
  context.result({ file, workflows: runtime.workflows() }, () => {
    stdout.line(`Wrote ${file}. Make sure that your tsconfig.json includes it.`);
  });
}
