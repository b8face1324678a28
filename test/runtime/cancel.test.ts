import { describe, expect, it, vi } from "vitest";
import { ModelError, StoreError } from "../../src/index.js";
import {
  advancing,
  answering,
  blocking,
  calling,
  chat,
  deferred,
  echoing,
  edges,
  failureOf,
  human,
  recording,
  rig,
  START,
  scripted,
  textsOf,
} from "../support/rig.js";
import { linedUp } from "../support/store-fixtures.js";

const CANCELLED = { kind: "failed", exit: { code: "turn-cancelled" } };
const THEN_AFTER = "await tools.slow().catch(() => {}); await tools.after();";
const GRANT = { tools: { allow_always: ["slow", "after", "archmax_eval"] } };
const talkThen = (next) => ({ ...GRANT, states: { talk: { ...START, transitions: edges("next") }, next, end: {} } });
const statusesOf = async (sessions) => (await sessions.list()).map(({ status }) => status);

describe("cancelling from another runtime", () => {
  it.each([
    ["the agent's call", { main: chat([], GRANT) }, { talk: [{ call: [{ tool: "slow" }, ...advancing("x").call] }] }],
    ["an evaluation", { main: chat([], GRANT) }, { talk: [calling("archmax_eval", { code: THEN_AFTER })] }],
    [
      "a code state",
      { main: talkThen({ type: "code", script: "scripts/s.js", on_error: "end" }), "main/scripts/s.js": THEN_AFTER },
      { talk: [advancing("next")] },
    ],
    [
      "a hook",
      {
        main: talkThen({ before: { script: "hooks/h.js" } }),
        "main/hooks/h.js": `export default async ({ tools }) => { ${THEN_AFTER} return ok(); };`,
      },
      { talk: [advancing("next")] },
    ],
    [
      "a grader",
      { main: talkThen({ type: "grader", instructions: "Judge.", transitions: edges("end"), on_error: "end" }) },
      { talk: [advancing("next")], next: [calling("slow"), calling("after")] },
    ],
    [
      "a grandchild",
      { main: chat(["archmax_workflow_child"]), child: chat(["archmax_workflow_inner"]), inner: chat([], GRANT) },
      {
        talk: [calling("archmax_workflow_child")],
        "child/talk": [calling("archmax_workflow_inner")],
        "inner/talk": [calling("slow"), calling("after")],
      },
    ],
  ])("reaches a tool in %s, and nothing runs after it", async (_, files, script) => {
    const site = rig(files);
    const tools = { slow: blocking(), after: recording() };
    const owner = await site.open({ model: scripted(script), tools });
    const turn = failureOf(owner.workflow.send("s", { message: "go" }));
    await tools.slow.started;

    const { workflow, sessions } = await site.open({ tools });
    expect(await workflow.cancel("s")).toMatchObject(CANCELLED);
    expect((await turn).name).toBe("TurnCancelledError");
    expect(tools.slow.calls[0].signal.aborted).toBe(true);
    const stored = await sessions.export("s");
    tools.slow.finish();
    await owner.stop();

    expect(await sessions.export("s")).toEqual(stored);
    expect(new Set(await statusesOf(sessions))).toEqual(new Set(["failed"]));
    expect(tools.after.calls).toEqual([]);
  });

  it("stops the turn that runs, and the message in line behind it", async () => {
    const site = rig({ main: chat(["slow"]) });
    const tools = { slow: blocking() };
    const owner = await site.open({
      model: scripted({ talk: [calling("slow")] }),
      tools,
    });
    const turn = failureOf(owner.workflow.send("s", { message: "go" }));
    await tools.slow.started;
    const waiting = failureOf(owner.workflow.send("s", { message: "next" }));
    await linedUp(owner.runtime.store);

    expect(await (await site.open({ tools })).workflow.cancel("s")).toMatchObject(CANCELLED);
    expect([(await turn).name, (await waiting).name]).toEqual(["TurnCancelledError", "SessionConflictError"]);
  });
});

it("answers every call of a cancelled message, so that the next request is well formed", async () => {
  const tools = { slow: blocking(), quick: recording() };
  const call = [{ tool: "quick" }, { tool: "slow" }, ...calling("archmax_wait", { reason: "more" }).call];
  const { workflow, sessions } = await rig({ main: chat(["slow", "quick"]) }).open({
    model: scripted({ talk: [{ call }, { say: "Back." }] }),
    tools,
  });
  const controller = new AbortController();
  const turn = failureOf(workflow.send("s", { message: "go" }, { signal: controller.signal }));
  await tools.slow.started;
  await new Promise(setImmediate);
  controller.abort();
  await turn;

  expect((await workflow.send("s", { message: "again" })).reply).toBe("Back.");
  expect(textsOf(await sessions.get("s"), "tool")).toEqual([
    "done",
    expect.stringMatching(/outcome is unknown/),
    expect.stringMatching(/before this call ran/),
  ]);
});

it("ends a backoff without another attempt", async () => {
  const retrying = deferred();
  const model = answering(() => Promise.reject(new ModelError("transient", "Busy.", { retryAfterMs: 59_000 })));
  const onEvent = ({ type }) => type === "model-retry" && retrying.resolve();
  const { workflow } = await rig({ main: chat() }).open({ model, onEvent });
  const turn = failureOf(workflow.send("s", { message: "go" }));
  await retrying.promise;
  expect(await workflow.cancel("s")).toMatchObject(CANCELLED);
  expect([(await turn).name, model.requests.length]).toEqual(["TurnCancelledError", 1]);
});

it("stops a spinning script, which holds up no other session meanwhile", async () => {
  const main = chat([], { settings: { timeoutMs: 600_000 } });
  const model = answering(({ messages }) =>
    messages.at(-1).role === "tool"
      ? messages.at(-1).text
      : { calls: [{ name: "archmax_eval", args: { code: messages[1].text } }] },
  );
  const { workflow } = await rig({ main }).open({ model });
  const spinning = failureOf(workflow.send("spin", { message: "for (;;);" }));
  await vi.waitFor(() => expect(model.requests).toHaveLength(1));
  expect((await workflow.send("sum", { message: "1 + 2" })).reply).toBe("3");
  expect(await workflow.cancel("spin")).toMatchObject(CANCELLED);
  expect((await spinning).name).toBe("TurnCancelledError");
});

it("starts none of the children that were waiting for a slot", async () => {
  const slow = blocking();
  const calls = Array.from({ length: 7 }, () => ({ name: "archmax_workflow_child", args: {} }));
  const model = answering(({ asker }) => ({ calls: asker.workflow === "main" ? calls : [{ name: "slow", args: {} }] }));
  const site = rig({ main: chat(["archmax_workflow_child"]), child: chat(["slow"]) });
  const { workflow, sessions } = await site.open({ model, tools: { slow } });
  const turn = failureOf(workflow.send("s", { message: "go" }));
  await vi.waitFor(() => expect(slow.calls).toHaveLength(4), 30_000);
  await workflow.cancel("s");
  await turn;
  expect(await statusesOf(sessions)).toEqual(Array(5).fill("failed"));
  expect(slow.calls).toHaveLength(4);
});

it("ends an interrupted session and its child without running either", async () => {
  const site = rig({ main: chat(["archmax_workflow_child"]), child: chat(["slow"]) });
  const slow = blocking(true);
  const script = { talk: [calling("archmax_workflow_child")], "child/talk": [calling("slow")] };
  const owner = await site.open({ model: scripted(script), tools: { slow } });
  const turn = failureOf(owner.workflow.send("s", { message: "go" }));
  await slow.started;
  await Promise.all([owner.stop(), turn]);

  const { workflow, sessions } = await site.open({ tools: { slow } });
  expect(await workflow.cancel("s")).toMatchObject(CANCELLED);
  expect([await statusesOf(sessions), await workflow.resume()]).toEqual([["failed", "failed"], []]);
  expect(slow.calls).toHaveLength(1);
});

describe("a parked session", () => {
  const review = { states: { review: { ...START, ...human("done") }, done: {} } };

  it("takes no decision once cancelled, and its next message parks it afresh", async () => {
    const { workflow, sessions } = await rig({ main: review }).open({ model: echoing() });
    await workflow.send("s", { message: "hi" });
    expect(await workflow.cancel("s")).toMatchObject(CANCELLED);

    expect(await sessions.list({ decidableBy: true })).toEqual([]);
    await expect(workflow.decide("s", { target: "done" })).rejects.toMatchObject({ name: "SessionNotParkedError" });
    await expect(workflow.cancel("s")).rejects.toThrow("already failed");
    expect((await workflow.send("s", { message: "again" })).pending).toMatchObject({ state: "review", seq: 2 });
  });

  it("takes its parked child with it, which cannot be cancelled alone", async () => {
    const { workflow, sessions } = await rig({ main: chat(["archmax_workflow_child"]), child: review }).open({
      model: scripted({ talk: [calling("archmax_workflow_child"), { say: "Waiting." }, { say: "Back." }] }),
    });
    await workflow.send("s", { message: "hi" });
    await expect(workflow.cancel("s~1")).rejects.toThrow("Cancel 's' instead");
    await workflow.cancel("s");
    expect(await statusesOf(sessions)).toEqual(["failed", "failed"]);
    expect((await workflow.send("s", { message: "again" })).reply).toBe("Back.");
  });
});

it("is finished by the next input when it lost its store between a child and its caller", async () => {
  const child = { states: { ask: { ...START, ...human("done") }, done: {} } };
  const site = rig({ main: chat(["archmax_workflow_child"]), child });
  const model = scripted({ talk: [calling("archmax_workflow_child"), { say: "It waits." }] });
  const { workflow, runtime, sessions } = await site.open({ model });
  await workflow.send("s", { message: "go" });

  const { claim } = runtime.store;
  vi.spyOn(runtime.store, "claim").mockImplementationOnce(async (...args) =>
    Object.assign(await claim(...args), { append: () => Promise.reject(new StoreError("The disk hiccuped.")) }),
  );
  await expect(workflow.cancel("s")).rejects.toThrow("The disk hiccuped.");
  expect([(await sessions.get("s")).status, (await sessions.get("s~1")).status]).toEqual([
    "awaiting_decision",
    "failed",
  ]);
  expect((await workflow.resume("s")).exit.code).toBe("turn-cancelled");
});
