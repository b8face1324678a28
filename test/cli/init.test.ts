import { existsSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { archmax, workspace, writeFiles } from "../support/workspace.js";

test("a new workspace is valid, passes its cases, and has the schemas that its editor settings name", async () => {
  const parent = workspace();
  expect((await archmax(parent, ["init", "my app/desk"])).stdout).toContain("cd 'my app/desk'");
  const root = join(parent, "my app/desk");
  const [validated, tested] = await Promise.all([archmax(root, ["validate", "--json"]), archmax(root, ["test"])]);
  expect(validated.json()).toEqual({ valid: true, diagnostics: [] });
  expect(tested).toMatchObject({ code: 0, stdout: expect.stringContaining("2 passed, 0 failed") });

  const read = (path: string) => JSON.parse(readFileSync(join(root, path), "utf8"));
  const schemas = Object.keys(read(".vscode/settings.json")["yaml.schemas"]).map(read);
  expect(schemas).toMatchObject([{ properties: { states: {} } }, { properties: { steps: {} } }]);
});

test("the guide for coding agents is an Agent Skill, whose workflows are valid and pass its cases", async () => {
  const root = workspace();
  await archmax(root, ["init"]);
  const read = (folder: string) => readFileSync(join(root, folder, "skills/archmax-workflows/SKILL.md"), "utf8");
  const guide = read(".agents");
  expect(read(".claude")).toBe(guide);
  expect(parse(guide.split("---\n")[1] ?? "")).toEqual({ name: "archmax-workflows", description: expect.any(String) });
  expect(existsSync(join(root, "skills"))).toBe(false);

  const files = Array.from(guide.matchAll(/^`(\S+)`:\n\n```\w+\n(.*?)^```/gms), ([, path, text]) => [path, text]);
  expect(files).toHaveLength(guide.match(/^```\w/gm)?.length ?? 0);
  writeFiles(root, Object.fromEntries(files));
  expect((await archmax(root, ["validate", "--json"])).json()).toEqual({ valid: true, diagnostics: [] });
  expect((await archmax(root, ["test"])).stdout).toContain("4 passed, 0 failed");
});

test("it changes nothing that is there, and adds no second config file", async () => {
  const mine = {
    "archmax.config.ts": "export default {}",
    ".gitignore": "mine",
    "workflows/refunds/workflow.yaml": "mine",
  };
  const root = workspace(mine);
  const first = (await archmax(root, ["init", "--json"])).json();
  expect(first.kept.sort()).toEqual(Object.keys(mine).sort());
  for (const [path, content] of Object.entries(mine)) expect(readFileSync(join(root, path), "utf8")).toBe(content);
  expect(existsSync(join(root, "archmax.config.mjs"))).toBe(false);
  expect((await archmax(root, ["init", "--json"])).json().created).toEqual([]);
});

test("a file in the folder's place is named as the cause", async () => {
  const { code, stderr } = await archmax(workspace({ taken: "" }), ["init", "taken"]);
  expect(code).toBe(1);
  expect(stderr).toMatch(/^error: The workspace could not be written in .*taken: ENOTDIR[^\n]*\n$/);
});

test("it says what a config file that was there already lacks", async () => {
  const { stdout } = await archmax(workspace({ "archmax.config.js": "export default {}" }), ["init"]);
  expect(stdout).toMatch(/issue_refund.*Add them to archmax\.config\.js/);
});
