import { describe, expect, test } from "vitest";
import { advance, call, edges, flow, human, manual, route, say, set } from "../support/flow.js";

const hook = (name: string, rest = {}) => ({ script: `hooks/${name}.js`, ...rest });

describe("a hook", () => {
  test("is told of the move, has the workflow's tools but no control, and runs once for each entry", async () => {
    const source = `export default async ({ tools, messages, ...input }) => {
      await tools.log({ ...input, last: messages[0].text, has: [typeof tools.archmax_advance, typeof tools.secret] });
      return ok();
    };`;
    const states = {
      a: { ...manual, tools: { forbid: ["log"] }, transitions: edges("b") },
      b: { before: hook("spy") },
    };
    const { send, effects } = await flow(
      { tools: { forbid_always: ["secret"] }, states },
      {
        scripts: { "hooks/spy.js": source },
        results: { log: "", secret: "" },
        answers: { a: [advance("b", "why")], b: [say("1"), say("2")] },
      },
    );
    await send();
    await send();
    const move = { state: "b", phase: "before", from: "a", to: "b", reason: "why" };
    const rest = {
      trigger: "manual",
      variables: { trigger: "manual" },
      last: "Hello.",
      has: ["undefined", "undefined"],
    };
    expect(effects).toEqual([["log", { ...move, ...rest }]]);
  });

  test("that vetoes refuses an advance, and rejects any other way in", async () => {
    const scripts = { "hooks/gate.js": `export default () => (args.variables.pass ? ok() : veto("no pass"));` };
    const states = {
      a: { ...manual, transitions: edges("b", "review") },
      review: human("b"),
      b: { before: [hook("gate")] },
    };
    const answers = { a: [advance("b"), advance("review")], review: [say("Sent on.")], b: [say("In.")] };
    const { send, answersIn } = await flow({ states }, { scripts, answers });
    await send();
    expect((await answersIn())[0]).toContain("no pass");
    expect((await send({ decision: { target: "b" } })).rejected).toContain("no pass");
    expect((await send()).kind).toBe("rejected");
    expect((await send({ message: "Now.", variables: { pass: true } })).reply).toBe("In.");
  });

  test("corrects a terminal state up to max_iterations, and then fails it", async () => {
    const scripts = {
      "hooks/owed.js": `export default ({ variables }) => (variables.total ? ok() : correct("set total"));`,
    };
    const states = { a: { ...manual, after: hook("owed", { max_iterations: 1 }) } };
    const { send } = await flow(
      { states },
      { scripts, answers: { a: [say("1"), set({ total: 1 }), say("2"), say("3"), say("4")] } },
    );
    expect((await send()).kind).toBe("completed");
    expect((await send({}, "t")).rejected).toContain("ran out of corrections");
  });

  test.each(["export default () => true;", "throw new Error('broken');"])("fails the state: %s", async (source) => {
    const states = {
      a: { ...manual, after: hook("x"), on_error: "trouble", transitions: edges("b") },
      b: {},
      trouble: {},
    };
    const { send } = await flow(
      { states },
      { scripts: { "hooks/x.js": source }, answers: { a: [advance("b")], trouble: [say("Sorry.")] } },
    );
    expect(route(await send())).toBe("trigger:a on_error:trouble");
  });
});

describe("the interpreter", () => {
  const evaluate = (code: string) => call("archmax_eval", { code });

  test("keeps one REPL for each session, shared with skill scripts, under the current state's tools", async () => {
    const states = {
      a: { ...manual, transitions: edges("b") },
      b: { tools: { allow: ["pay"] }, skills: { allow: ["sums"] } },
    };
    const { send, answersIn } = await flow(
      { states },
      {
        results: { pay: "paid" },
        files: {
          "skills/sums/SKILL.md": "---\nname: sums\ndescription: Sums.\n---\n",
          "skills/sums/scripts/add.js": "console.log(await tools.pay()); base + args.more + args.variables.extra",
        },
        answers: {
          a: [evaluate("const base = 1; typeof tools.pay"), advance("b"), evaluate("typeof base"), say("Other.")],
          b: [call("archmax_run", { file_path: "skills/sums/scripts/add.js", args: { more: 2 } }), say("Done.")],
        },
      },
    );
    await send({ variables: { extra: 4 } });
    await send({}, "t");
    expect([await answersIn(), await answersIn("t")]).toEqual([
      ["undefined", "Moved to 'b'.", "paid\n7"],
      ["undefined"],
    ]);
  });
});
