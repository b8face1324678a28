import { expect, test } from "vitest";
import { code, manual, workflowFiles } from "../../test/support/flow.js";
import { workspace } from "../../test/support/workspace.js";
import { limits } from "../base/limits.js";
import { formatDiagnostic, isError } from "../spec/diagnostics.js";
import { inspectWorkflow } from "./definition.js";
import { loadSkills } from "./skills.js";
import { restoreDefinition } from "./snapshot.js";

const WORKFLOW = "workflows/main/workflow.yaml";
const SCRIPT = "workflows/main/scripts/a.js";
const SKILL = "skills/billing/SKILL.md";
const calling = (slug: string) => ({ tools: { allow: [`archmax_workflow_${slug}`] } });
const main = (rest = {}) => ({
  instructions: "Help.",
  ...rest,
  states: { a: code("a", { ...manual, ...calling("child"), skills: { allow: ["billing"] } }) },
});
const good = {
  [WORKFLOW]: main(),
  [SCRIPT]: "// One.\n// Two.\n",
  [SKILL]: "---\nname: billing\ndescription: Invoices.\n---\nBody.\n",
  "workflows/main/WORKFLOW.md": "Kept.\n<!-- Dropped. -->\nKept too.\n",
  ...workflowFiles("child", { states: { a: code("a", manual) } }, { a: "" }),
};

function inspect(changes: Record<string, unknown> = {}) {
  const files = Object.entries({ ...good, ...changes }).filter(([, content]) => content !== undefined);
  const rootDir = workspace(Object.fromEntries(files));
  return inspectWorkflow(rootDir, "main", { brokenSkills: loadSkills(rootDir).broken });
}
const hashOf = async (changes = {}) => (await inspect(changes)).definition?.snapshot.hash;

test.each([
  [{ [SCRIPT]: undefined }, /workflow.yaml.*There is no file workflows\/main\/scripts\/a.js/],
  [{ [SCRIPT]: "\nconst = 1" }, /scripts\/a.js:2:7: states.a.script: .*SyntaxError/],
  [{ [SCRIPT]: `\nimport fs from "node:fs";` }, /a.js:2:1: .*'node:fs' cannot be imported/],
  [{ [SCRIPT]: `export * from "./b.js";` }, /'.\/b.js' cannot be imported/],
  [{ [SCRIPT]: `await import("x");` }, /import\(\) is not available/],
  [{ [WORKFLOW]: Buffer.from("\ufeffstates: {}", "utf16le") }, /Save it as UTF-8/],
  [{ [WORKFLOW]: "#".repeat(limits.workflowFileBytes + 1) }, /over the limit/],
  [{ [WORKFLOW]: undefined, "workflows/main/Workflow.yml": main() }, /Workflow.yml.*must be named workflow.yaml/],
  [{ "workflows/main/WORKFLOW.md": "---\ntitle: x\n---\n" }, /WORKFLOW.md.*front matter/],
  [{ [SKILL]: "# Billing" }, /SKILL.md.*between two '---' lines/],
  [{ [SKILL]: "\n---\nname: Billing\ndescription: x\n---" }, /SKILL.md:3:1: name: .*Write 'billing'/],
  [{ [SKILL]: "---\nname: billing\n---" }, /'description' is required/],
  [{ "workflows/child/workflow.yaml": undefined }, /tools.allow.0: There is no workflow 'child'/],
  [
    workflowFiles("child", { states: { a: { triggers: { other: null } } } }),
    /main\/workflow.yaml.*'child' has no 'manual'/,
  ],
  [workflowFiles("child", { states: { a: { ...manual, ...calling("main") } } }), /cycle: main → child → main/],
  [{ "workflows/child/scripts/a.js": "(" }, /child\/scripts\/a.js/],
])("a broken workspace gets one error (%#)", async (changes, expected) => {
  const { definition, diagnostics } = await inspect(changes);
  expect(diagnostics.filter(isError).map(formatDiagnostic)).toEqual([expect.stringMatching(expected)]);
  expect(definition !== undefined).toBe(/import|cycle/.test(expected.source));
});

test("the hash covers scripts, prose and children, but not metadata or how the files were saved", async () => {
  const hash = await hashOf();
  const windows = Object.entries(good).map(([path, content]) => [
    path,
    `\ufeff${(typeof content === "string" ? content : JSON.stringify(content, undefined, 1)).replaceAll("\n", "\r\n")}`,
  ]);
  expect(hash).toMatch(/^[\da-f]{64}$/);
  expect([await hashOf(Object.fromEntries(windows)), await hashOf({ [WORKFLOW]: main({ metadata: 1 }) })]).toEqual([
    hash,
    hash,
  ]);
  for (const file of [SCRIPT, "workflows/main/WORKFLOW.md", "workflows/child/scripts/a.js"]) {
    expect(await hashOf({ [file]: "1" })).toMatch(new RegExp(`^(?!${hash})[\\da-f]{64}$`));
  }
});

test("a snapshot restores the definition that it was made from", async () => {
  const { definition } = await inspect();
  const restored = restoreDefinition(definition?.snapshot.bytes ?? new Uint8Array());
  expect(restored.machine.states).toEqual(definition?.machine.states);
  expect([restored.prose, restored.snapshot.hash]).toEqual(["Kept.\n\nKept too.", definition?.snapshot.hash]);
  expect(restored.children.get("child")?.snapshot.hash).toBe(definition?.children.get("child")?.snapshot.hash);
});
