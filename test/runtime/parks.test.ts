import { describe, expect, onTestFinished, test } from "vitest";
import { createRuntime, type Model } from "../../src/index.js";
import { call, code, edges, flow, human, keep, manual, route, say, workflowFiles } from "../support/flow.js";
import { writeFiles } from "../support/workspace.js";

const wait = { ...call("archmax_wait", { reason: "Not yet." }), say: "Waiting." };

test.each([{}, { on_error: "pay" }])("an answer that times out leaves a parked session parked (%j)", async (rest) => {
  const silent: Model = { id: "silent", answer: () => new Promise(() => {}) };
  const review = { ...manual, ...human("pay"), budget: { timeoutMs: 20 }, ...rest };
  const { send, agent } = await flow({ states: { review, pay: {} } }, { model: silent });
  const { pending } = await send();
  await expect(send({ message: "Well?" })).rejects.toMatchObject({
    name: "ModelError",
    message: expect.stringContaining("budget.timeoutMs"),
  });
  expect(await agent.sessions.get("s")).toMatchObject({ status: "awaiting_decision", state: "review", pending });
});

test("a reply-only turn runs no call, and applies no seeds, files or trigger", async () => {
  const { send, requests } = await flow(
    { states: { review: { ...manual, ...human("pay") }, pay: { triggers: { other: null } } } },
    {
      answers: {
        review: [say("Handed on."), { ...call("archmax_advance", { to: "pay", reason: "r" }), say: "Soon." }],
      },
    },
  );
  const { pending, variables, trail } = await send();
  const files = { doc: { name: "a.txt", content: "a" } };
  const outcome = await send({ message: "Well?", trigger: { id: "other" }, variables: { n: 1 }, files });
  expect([outcome.reply, outcome.pending, outcome.variables, outcome.trail]).toEqual([
    "Soon.",
    { ...pending, received: [expect.objectContaining({ trigger: "other" })] },
    variables,
    trail,
  ]);
  expect(requests.flatMap(({ tools }) => tools)).toEqual([]);
});

test("maxParks counts the waits of one visit across deliveries", async () => {
  const { send } = await flow(
    { states: { poll: { ...manual, budget: { maxParks: 2 }, on_error: "late" }, late: {} } },
    { answers: { poll: [wait, wait, wait], late: [say("Giving up.")] } },
  );
  const tick = () => send({ delivery: { trigger: { id: "tick" } } });
  expect([(await send()).kind, (await tick()).kind]).toEqual(["parked", "parked"]);
  expect(route(await tick())).toBe("trigger:poll on_error:late");
});

test("a delivery changes neither the returns that are owed nor where a reset goes", async () => {
  const { send } = await flow(
    { states: { a: { triggers: { manual: { returns: ["total"] } } }, b: { triggers: { other: null } } } },
    { answers: { a: [wait, call("archmax_reset", { reason: "r" }), say("Done.")] } },
  );
  await send();
  const outcome = await send({ delivery: { trigger: { id: "other" } } });
  expect([route(outcome), outcome.variables.trigger?.value]).toEqual(["trigger:a reset:a", "other"]);
  expect(outcome.rejected).toContain("'total'");
});

describe("after an edit", () => {
  const review = { ...manual, ...human("pay") };
  const edited = (states: object, root = {}) => workflowFiles("main", { ...root, states }, { pay: keep('"new"') });

  async function parkedThenEdited(files: Record<string, unknown>) {
    const { send, rootDir } = await flow(
      { states: { review, pay: code("pay") } },
      { scripts: { pay: keep('"old"') }, answers: { review: [say("Handed on.")] } },
    );
    await send();
    writeFiles(rootDir, files);
    const runtime = await createRuntime({ workspace: { rootDir }, env: {} });
    onTestFinished(() => runtime.close());
    return runtime;
  }

  test.each([
    ["keeps its state", edited({ review, pay: code("pay") }), "new"],
    ["disables the workflow", edited({ review, pay: code("pay") }, { disabled: "for now" }), "new"],
    ["changes its state's type", edited({ review: { ...manual, transitions: edges("pay") }, pay: code("pay") }), "old"],
    ["removes its state", edited({ pay: code("pay", manual) }), "old"],
    ["breaks the file", { "workflows/main/workflow.yaml": "states: [" }, "old"],
  ])("that %s, a parked session is still decided", async (_, files, script) => {
    const runtime = await parkedThenEdited(files);
    expect((await runtime.decide("s", { target: "pay" })).variables.kept?.value).toBe(script);
  });

  test("that disables the workflow, no new turn starts", async () => {
    const workflow = await (
      await parkedThenEdited(edited({ review, pay: code("pay") }, { disabled: true }))
    ).workflow();
    await workflow.decide("s", { target: "pay" });
    for (const id of ["s", "new"]) expect((await workflow.send(id, { message: "Hi." })).rejected).toContain("disabled");
  });

  test("that removes the state where a session finished, its next turn opens at the entry", async () => {
    const runtime = await parkedThenEdited(edited({ first: code("pay", manual) }));
    await runtime.decide("s", { target: "pay" });
    expect((await (await runtime.workflow()).send("s", { message: "Hi." })).state).toBe("first");
  });
});
