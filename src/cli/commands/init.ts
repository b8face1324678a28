import { relative, resolve } from "node:path";
import { createWorkspace } from "../../init/create-workspace.js";
import type { Context } from "../context.js";
import { shellCommand, stdout } from "../terminal.js";

const NEXT: [command: string, purpose: string][] = [
  ["archmax test", "run the cases; they need no model"],
  ["archmax graph", "draw the workflow"],
  ["cp .env.example .env", "then fill in your model's endpoint"],
  ["archmax doctor", "check that the model works"],
  ["archmax chat", "ask it to refund the order A-7"],
];

const TOOLS = "get_order({ order_id }), which is readOnly, and issue_refund({ order_id, amount })";

export async function run(context: Context, [named = "."]: [string | undefined]): Promise<undefined> {
  const directory = resolve(context.options.root, named);
  const { created, kept } = createWorkspace(directory);
  context.result({ directory, created, kept }, () => {
    for (const path of created) stdout.line(["green", "created "], path);
    for (const path of kept) stdout.line(["yellow", "kept    "], path, ["dim", " (it was there already)"]);
    if (created.includes(".env.example") && kept.includes(".gitignore")) {
      stdout.line("\nCheck that your .gitignore lists .env.");
    }
    const config = kept.find((path) => path.startsWith("archmax.config."));
    if (config && created.some((path) => path.endsWith("workflow.yaml"))) {
      stdout.line(`\nThe new workflow calls the host tools ${TOOLS}. Add them to ${config}.`);
    }
    stdout.line("\nNext:");
    const folder = relative(".", directory);
    if (folder !== "") stdout.line(`  ${shellCommand(["cd", folder])}`);
    for (const [command, purpose] of NEXT) stdout.line(`  ${command.padEnd(22)}`, ["dim", `# ${purpose}`]);
  });
}
