// Errors that fail `validate`, and that a run meets only where they are.
import { expect, test } from "vitest";
import { createRuntime } from "../../src/index.js";
import { call, code, flow, keep, manual, route, say, workflowFiles } from "../support/flow.js";

async function errorsIn(rootDir: string) {
  const runtime = await createRuntime({ workspace: { rootDir }, env: {} });
  const diagnostics = await runtime.validate("main");
  await runtime.close();
  return diagnostics.filter(({ severity }) => severity === "error").map(({ message }) => message);
}

test("a foreign import fails its state before any of the script runs", async () => {
  const { send, rootDir, events } = await flow(
    { states: { a: code("a", { ...manual, on_error: "oops" }), oops: code("end") } },
    { scripts: { a: `${keep("1")}\nimport fs from "node:fs";`, end: "" } },
  );
  const outcome = await send();
  expect([route(outcome), outcome.variables.kept]).toEqual(["trigger:a on_error:oops", undefined]);
  expect(outcome.trail[1]?.reason).toMatch(/node:fs.*a\.js:2/);
  expect(events[0]).toMatchObject({ type: "warning", message: expect.stringContaining("node:fs") });
  expect(await errorsIn(rootDir)).toEqual([expect.stringContaining("node:fs")]);
});

test("an automated state that is granted one of the agent's own tools is not offered it", async () => {
  const { send, rootDir } = await flow(
    { states: { a: code("a", { ...manual, tools: { allow: ["archmax_eval"] } }) } },
    { scripts: { a: keep("typeof tools.archmax_eval") } },
  );
  expect((await send()).variables.kept?.value).toBe("undefined");
  expect(await errorsIn(rootDir)).toEqual([expect.stringContaining("never offered")]);
});

test("a call that would close a cycle is blocked, and a guarantee is still proved", async () => {
  const calling = (slug: string) => ({ ...manual, tools: { allow: [`archmax_workflow_${slug}`] } });
  const { send, rootDir, answersIn } = await flow(
    {
      guarantees: [{ tool: "pay", after: "a" }],
      states: { a: { ...calling("child"), transitions: [{ to: "b" }] }, b: { tools: { allow: ["pay"] } } },
    },
    {
      results: { pay: "paid" },
      files: workflowFiles("child", { states: { c: calling("main") } }),
      answers: {
        a: [call("archmax_workflow_child"), say("Done.")],
        "child/c": [call("archmax_workflow_main"), say("I could not.")],
      },
    },
  );
  expect((await send()).kind).toBe("completed");
  expect(await answersIn("s~1")).toEqual([expect.stringMatching(/BLOCKED.*sub-workflow.cycle/)]);
  expect(await errorsIn(rootDir)).toEqual([expect.stringContaining("main → child → main")]);
});
