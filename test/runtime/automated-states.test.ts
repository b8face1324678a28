import { describe, expect, test } from "vitest";
import { outcomeOfError } from "../../src/index.js";
import {
  advance,
  call,
  code,
  edges,
  flow,
  go,
  HISTORY,
  human,
  keep,
  manual,
  route,
  say,
  set,
} from "../support/flow.js";

describe("a code state", () => {
  test("runs on every way in, with no model call of its own", async () => {
    const { send } = await flow(
      {
        states: {
          entry: code("entry", { ...manual, transitions: edges("chained") }),
          chained: code("broken", { on_error: "routed", transitions: edges("work") }),
          routed: code("routed", { transitions: edges("work") }),
          work: { transitions: edges("checked") },
          checked: code("checked", { transitions: edges("review") }),
          review: human("last"),
          last: code("last"),
        },
      },
      {
        scripts: { entry: go("chained"), broken: "throw 1", routed: go("work"), checked: go("review"), last: "" },
        answers: { work: [call("archmax_reset", { reason: "again" }), advance("checked")], review: [say("Waiting.")] },
      },
    );
    expect((await send()).reply).toBe("Waiting.");
    const outcome = await send({ decision: { target: "last" } });
    const lap = "code:chained on_error:routed code:work";
    expect(route(outcome)).toBe(`trigger:entry ${lap} reset:entry ${lap} agent:checked code:review human:last`);
    expect(outcome).toMatchObject({ kind: "completed", terminal: true, exit: { success: true }, reply: "" });
  });

  test("is given its slug, the trigger and a copy of the variables, and what it returns is not read", async () => {
    const a = `import { defineCodeState } from "@archmax-ai/harness/sandbox";
      export default defineCodeState(async ({ state, trigger, variables, tools }) => {
        const before = { ...variables };
        variables.size = 99;
        ${keep("[state, trigger, before]")}
        return false;
      });`;
    const { send } = await flow({ states: { a: code("a", { triggers: { tick: null } }) } }, { scripts: { a } });
    const { kind, variables } = await send({ trigger: { id: "tick" }, variables: { size: 1 } });
    expect([kind, variables.size?.value]).toEqual(["completed", 1]);
    expect(variables.kept?.value).toEqual(["a", "tick", { size: 1, trigger: "tick" }]);
  });

  test("has its own surface and the essential tools, and never the agent's own tools", async () => {
    const { send } = await flow(
      {
        tools: { allow_always: ["ls", "write_todos", "archmax_eval", "archmax_run", "archmax_wait", "archmax_reset"] },
        states: { a: code("a", { ...manual, tools: { allow: ["own_tool"] } }), b: { tools: { allow: ["theirs"] } } },
      },
      {
        scripts: {
          a: keep("[Object.keys(tools).sort(), await tools.ownTool(), typeof tools.theirs, typeof tools.task]"),
        },
        results: { own_tool: { n: 1 }, theirs: "", clock: "" },
        essentialTools: ["clock"],
      },
    );
    const controls = ["archmaxGetHistory", "archmaxGetVariables", "archmaxRaise", "archmaxSetVariables"];
    expect((await send()).variables.kept?.value).toEqual([
      [...controls, "clock", "ls", "ownTool"],
      '{"n":1}',
      "undefined",
      "undefined",
    ]);
  });

  test("can catch a refusal, meet its requires, and decide only once", async () => {
    const a = `const refusal = (made) => made.then(() => "ran", (error) => error.message);
      const move = (to) => refusal(tools.archmax_advance({ to, reason: "r" }));
      const said = [await refusal(tools.read_file({ file_path: "workflows/main/workflow.yaml" })), await move("b")];
      ${keep("0")}
      said.push(await move("z"), await move("b"), await refusal(tools.archmax_raise({ code: "c", reason: "r" })));
      ${keep("said")}`;
    const states = { a: code("a", { ...manual, requires: ["kept"], transitions: edges("b") }), b: code("b") };
    const outcome = await (await flow({ states }, { scripts: { a, b: "" } })).send();
    expect(outcome.state).toBe("b");
    expect(outcome.variables.kept?.value).toEqual([
      expect.stringContaining("BLOCKED: (path.unreachable)"),
      expect.stringContaining("requires 'kept'"),
      expect.stringContaining("no transition to 'z'"),
      "ran",
      expect.stringContaining("only the first counts"),
    ]);
  });

  test.each([
    ["a throw after an advance", `${go("b")} throw new Error("late");`, "rejected", "late (scripts/a.js:1)"],
    ["no decision", "", "rejected", "code state 'a' finished without calling archmax_advance or archmax_raise"],
    ["its time running out", "while (true);", "rejected", "timeoutMs"],
    ["a throw after a raise", `await tools.archmax_raise({ code: "no", reason: "why" }); throw 1;`, "failed", "why"],
  ])("settles %s in place", async (_, a, kind, reason) => {
    const states = { a: code("a", { ...manual, transitions: edges("b") }), b: {} };
    const { send, events } = await flow({ settings: { timeoutMs: 500 }, states }, { scripts: { a } });
    const outcome = await send();
    expect(outcome).toMatchObject({ kind, state: "a" });
    expect(JSON.stringify([outcome.rejected, outcome.exit])).toContain(reason);
    expect(events.map(({ type }) => type)).not.toContain("advance");
  });

  test("that raises skips on_error and the returns, and runs again on the next turn", async () => {
    const a = `if (!args.variables.ready) await tools.archmax_raise({ code: "early", reason: "not ready" });
      else { ${HISTORY} ${keep("messages.filter((m) => m.role === 'runtime')")} }`;
    const states = { a: code("a", { triggers: { manual: { returns: ["kept"] } }, on_error: "b" }), b: {} };
    const { send } = await flow({ states }, { scripts: { a } });
    expect((await send()).exit).toEqual({ success: false, code: "early", reason: "not ready" });
    expect((await send({ message: "Now.", variables: { ready: true } })).returns?.kept).toEqual([
      { role: "runtime", note: "code", text: "[code] 'a' ended the session as failed ('early'): not ready" },
    ]);
  });

  test("starts clean each time, and can count its rounds from the trail", async () => {
    const a = `${HISTORY} globalThis.runs = (globalThis.runs ?? 0) + 1; console.log(runs);
      await tools.archmax_advance({ to: trail.length < 3 ? "a" : "b", reason: "r" });`;
    const states = { a: code("a", { ...manual, transitions: edges("a", "b") }), b: code("b") };
    const { send, events } = await flow({ states }, { scripts: { a, b: "" } });
    expect(route(await send())).toBe("trigger:a code:a code:a code:b");
    expect(events.flatMap((event) => (event.type === "code-output" ? event.line : []))).toEqual(["1", "1", "1"]);
    const first = events.findIndex(({ type }) => type === "code-start");
    expect(
      events
        .slice(first, first + 10)
        .map(({ type }) => type)
        .join(" "),
    ).toBe(
      "code-start tool-called tool-result tool-called tool-result code-output code-result advance state-leave state-enter",
    );
  });

  test("in an endless chain throws GraphRecursionError at the caller's limit, past on_error", async () => {
    const states = { a: code("a", { ...manual, on_error: "b", transitions: edges("a", "b") }), b: {} };
    const { agent } = await flow({ states }, { scripts: { a: go("a") } });
    const error = await agent
      .invoke({}, { configurable: { thread_id: "s" }, recursionLimit: 7 })
      .catch((thrown) => thrown);
    expect(error.name).toBe("GraphRecursionError");
    expect(outcomeOfError(error)?.trail).toHaveLength(8);
    expect(await agent.sessions.get("s")).toMatchObject({ status: "failed", exit: { code: "recursion-limit" } });
  });

  test("reads each call with its result, across turns, and only the agent's", async () => {
    const states = {
      screen: code("screen", { ...manual, tools: { allow: ["look"] }, transitions: edges("work") }),
      work: { tools: { allow: ["look"] }, transitions: edges("end") },
      end: code("end"),
    };
    const { send } = await flow(
      { states },
      {
        scripts: { screen: `await tools.look(); ${go("work", "clear")}`, end: `${HISTORY} ${keep("messages")}` },
        results: { look: { status: "open" } },
        answers: { work: [call("look", { id: 4 }), say("Which?"), advance("end")] },
      },
    );
    await send({ message: "One." });
    const messages = (await send({ message: "Two." })).variables.kept?.value as { id?: string }[];
    expect(messages.slice(0, 6)).toEqual([
      { role: "user", text: "One." },
      { role: "runtime", note: "code", text: "[code] 'screen' moved the run to 'work': clear. You are now in 'work'." },
      { role: "assistant", text: "", toolCalls: [{ id: messages[3]?.id, name: "look", args: { id: 4 } }] },
      { role: "tool", tool: "look", id: expect.any(String), text: '{"status":"open"}' },
      { role: "assistant", text: "Which?" },
      { role: "user", text: "Two." },
    ]);
  });
});

describe("a grader", () => {
  const graded = (grader = {}, root = {}) => ({
    ...root,
    states: {
      draft: { ...manual, transitions: edges("judge") },
      judge: { type: "grader", instructions: "SECRET", transitions: edges("filed", "draft"), ...grader },
      filed: code("end"),
      trouble: code("end"),
    },
  });
  const scripts = { end: "" };

  test("sends work back with a note, and shares nothing else with the agent", async () => {
    const { send, requests, events } = await flow(graded(), {
      scripts,
      answers: {
        draft: [
          { ...advance("judge"), say: "First." },
          { ...advance("judge"), say: "Second." },
        ],
        judge: [{ ...call("archmax_get_history"), say: "MUSING" }, advance("draft", "too vague"), advance("filed")],
      },
    });
    const outcome = await send();
    expect(route(outcome)).toBe("trigger:draft agent:judge grader:draft agent:judge grader:filed");
    expect(outcome.reply).toBe("First.\n\nSecond.");
    const read = (purpose: string) => JSON.stringify(requests.filter(({ asker }) => asker.purpose === purpose));
    expect(read("agent")).toContain("- to `judge` (grader) — Towards judge.");
    expect(read("agent")).toContain(
      "[grader] The 'judge' grader moved the run to 'draft': too vague. You are now in 'draft'.",
    );
    expect(read("agent")).not.toMatch(/SECRET|MUSING|archmax_get_history/);
    expect(JSON.stringify(events.filter(({ type }) => type.startsWith("agent-text")))).not.toContain("MUSING");
    expect(JSON.stringify(requests[1])).toMatch(/SECRET.*- to `filed` \(code\)/);
    expect(JSON.stringify(requests[1])).not.toContain("First.");
    expect(JSON.stringify(requests.at(-1))).not.toContain("MUSING");
  });

  test("has its references resolved and its calls governed, and carries on after a refusal", async () => {
    const tools = { allow: [{ tool: "look", args: { id: ["${{order}}"] } }] };
    const { send, effects } = await flow(graded({ tools }), {
      scripts,
      results: { look: "" },
      answers: {
        draft: [advance("judge")],
        judge: [call("look", { id: "B" }), call("look", { id: "${{order}}" }), set({ score: 3 }), advance("filed")],
      },
    });
    const { variables } = await send({ message: "Go.", variables: { order: "A" } });
    expect([effects, variables.score?.value]).toEqual([[["look", { id: "A" }]], 3]);
  });

  test.each([
    ["answers in words", {}, [say("Approved!")], "finished without calling archmax_advance or archmax_raise"],
    ["spends its own maxTurns", { budget: { maxTurns: 1 } }, [call("ls")], "maxTurns"],
  ])("that %s fails through on_error", async (_, grader, judge, reason) => {
    const answers = { draft: [call("ls"), advance("judge")], judge };
    const { send, events } = await flow(graded({ ...grader, on_error: "trouble" }), { scripts, answers });
    expect((await send()).trail.at(-1)).toMatchObject({
      kind: "on_error",
      to: "trouble",
      reason: expect.stringContaining(reason),
    });
    expect(events).toContainEqual(expect.objectContaining({ type: "grader-result", state: "judge", status: "error" }));
  });
});
