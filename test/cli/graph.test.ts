import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { archmax, workspace } from "../support/workspace.js";

test("the picture in the docs is current (archmax graph support --root examples/support -o docs/images/support-graph.svg)", async () => {
  const root = workspace();
  await archmax(root, [
    "graph",
    "support",
    "--root",
    join(import.meta.dirname, "../../examples/support"),
    "-o",
    "a.svg",
  ]);
  const kept = readFileSync(join(import.meta.dirname, "../../docs/images/support-graph.svg"), "utf8");
  expect(readFileSync(join(root, "a.svg"), "utf8")).toBe(kept);
});

test("--session highlights the way that the session went", async () => {
  const code = { type: "code", script: "scripts/s.js" };
  const root = workspace({
    "workflows/w/workflow.yaml": {
      states: {
        try: { ...code, triggers: { manual: {} }, transitions: [{ to: "fine" }], on_error: "oops" },
        fine: code,
        oops: code,
      },
    },
    "workflows/w/scripts/s.js": 'export default ({ state }) => { if (state === "try") throw new Error("no"); }',
    "workflows/other/workflow.yaml": { states: { a: { triggers: { manual: {} } } } },
  });
  await archmax(root, ["run", "w", "--session", "s"]);
  const graph = (...args: string[]) => archmax(root, ["graph", ...args]);
  const [json, svg, unknown, foreign] = await Promise.all([
    graph("--session", "s", "--json"),
    graph("--session", "s", "--format", "svg"),
    graph("--session", "t"),
    graph("other", "--session", "s"),
  ]);
  expect(json.json()).toMatchObject({
    taken: { nodes: ["trigger:manual", "try", "oops"], current: "oops" },
    mermaid: expect.stringMatching(/^flowchart TD\n.*linkStyle 0,2 /s),
  });
  expect(svg.stdout).toMatch(/class="transition untaken".*class="on_error taken".*class="halo"/s);
  expect([unknown.code, foreign.code]).toEqual([1, 1]);
});
