// What the agent is told as a conversation goes on, and what its moves say to the person.
import fc from "fast-check";
import { describe, expect, it, onTestFinished } from "vitest";
import { advance, call, code, edges, flow, human, manual, say, set, together, workflowFiles } from "../support/flow.js";
import { plainJson } from "../support/provider-apis.mjs";
import { startProviders } from "../support/provider-server.mjs";

describe("the time", () => {
  const clock = () => Date.parse("2031-07-01T23:30:00Z");
  const zoned = { triggers: { manual: null, east: { timezone: "Asia/Kathmandu" } } };

  it.each([
    [undefined, "manual", "Tue 2031-07-01 23:30 UTC"],
    ["America/St_Johns", "manual", "Tue 2031-07-01 21:00 America/St_Johns (UTC-02:30)"],
    ["America/St_Johns", "east", "Wed 2031-07-02 05:15 Asia/Kathmandu (UTC+05:45)"],
  ])("with settings.timezone %s and the trigger %s is %s", async (timezone, trigger, time) => {
    const { send, requests } = await flow(
      { settings: { timezone }, states: { a: zoned } },
      { clock, answers: { a: [say("Hi.")] } },
    );
    await send({ message: "Hello.", trigger });
    expect(requests[0].messages[0].text).toContain(`Now: ${time}\n`);
  });

  it("is told once in each turn, and changes nothing that was sent before", async () => {
    let now = clock();
    const answers = { a: [set({ found: 1 }), say("One."), say("Two.")] };
    const { send, requests } = await flow({ states: { a: manual } }, { clock: () => now, answers });
    await send();
    now += 86_400_000;
    await send();
    const [, second, third] = requests;
    expect([third.system, third.messages.slice(0, second.messages.length)]).toEqual([second.system, second.messages]);
    expect(third.messages.map(({ text }) => text).filter((text) => text.includes("Now: "))).toEqual([
      "<runtime-note>Now: Tue 2031-07-01 23:30 UTC\nVariables set: trigger</runtime-note>",
      "<runtime-note>Now: Wed 2031-07-02 23:30 UTC\nVariables set: trigger, found</runtime-note>",
    ]);
  });
});

describe("a move's message", () => {
  const telling = (to: string, message: string) => call("archmax_advance", { to, reason: "r", message });
  const review = { review: human("done"), done: {} };

  it("is the agent's text, and saves the handoff even past a code state", async () => {
    const states = {
      a: { ...manual, transitions: edges("check") },
      check: code("check", { transitions: [{ to: "review" }] }),
      ...review,
    };
    const scripts = { check: `await tools.archmax_advance({ to: "review", reason: "fine" });` };
    const answers = { a: [telling("check", "A colleague has it.")], review: [say("Not yet.")] };
    const { send, events, agent, requests } = await flow({ states }, { scripts, answers });
    expect(await send()).toMatchObject({ kind: "parked", reply: "A colleague has it." });
    expect(events).toContainEqual(expect.objectContaining({ type: "agent-text", text: "A colleague has it." }));
    expect((await agent.sessions.get("s"))?.messages).toContainEqual({
      role: "assistant",
      text: "A colleague has it.",
    });
    expect((await send()).reply).toBe("Not yet.");
    expect(requests[1].tools).toBe(requests[0].tools);
  });

  it("on a wait is said, and the agent goes on when the wait ends", async () => {
    const answers = { a: [call("archmax_wait", { reason: "r", message: "Which order?" }), say("Thanks.")] };
    const { send } = await flow({ states: { a: manual } }, { answers });
    expect([(await send()).reply, (await send()).reply]).toEqual(["Which order?", "Thanks."]);
  });

  it("does not stand for a handoff once the agent has answered again, and a refused move says nothing", async () => {
    const states = { a: { ...manual, transitions: edges("b") }, b: { transitions: edges("review") }, ...review };
    const answers = {
      a: [telling("done", "Never."), telling("b", "One moment.")],
      b: [advance("review")],
      review: [say("Sent.")],
    };
    expect((await (await flow({ states }, { answers })).send()).reply).toBe("One moment.\n\nSent.");
  });

  it("is not a grader's to give", async () => {
    const grade = { type: "grader", instructions: "Judge.", transitions: edges("done") };
    const states = { a: { ...manual, transitions: edges("grade") }, grade, done: {} };
    const answers = { a: [advance("grade")], grade: [telling("done", "SECRET")], done: [say("Done.")] };
    const { send, requests } = await flow({ states }, { answers });
    expect((await send()).reply).toBe("Done.");
    expect(JSON.stringify(requests[1].tools)).not.toContain('"message"');
  });
});

it("refuses a move when a write of variables in the same message failed", async () => {
  const states = { a: { ...manual, transitions: edges("b") }, b: {} };
  const answers = { a: [together(advance("b"), set({ "Not A Name": 1 })), say("Sorry.")] };
  const { send, answersIn } = await flow({ states }, { answers });
  expect((await send()).state).toBe("a");
  expect((await answersIn())[0]).toContain("Nothing moved, because archmax_set_variables failed");
});

it("says nothing of what a workflow gives its agent no way to use", async () => {
  const tools = { allow_always: [], forbid_always: ["archmax_get_variables", "archmax_set_variables"] };
  const { send, requests } = await flow({ tools, states: { a: manual } }, { answers: { a: [say("Hi.")] } });
  await send();
  expect(JSON.stringify([requests[0].system, requests[0].messages])).not.toMatch(
    /variable|scratchpad|grader|human|advance/i,
  );
});

describe.each(["anthropic/claude-opus-5-5", "openai/gpt-6"])("on %s", (model) => {
  const toolsOf = { a: ["left"], b: ["right", "archmax_workflow_child"] };
  const document = {
    tools: { allow_always: [] },
    states: {
      a: { ...manual, tools: { allow: toolsOf.a }, transitions: edges("b", "review") },
      b: { tools: { allow: toolsOf.b }, transitions: edges("a", "review") },
      review: human("a", "b"),
    },
  };
  const child = {
    states: {
      open: code("open", { ...manual, transitions: [{ to: "sign" }] }),
      sign: human("close"),
      close: code("close"),
    },
  };
  const files = workflowFiles("child", child, {
    open: `await tools.archmax_advance({ to: "sign", reason: "r" });`,
    close: "",
  });
  const move = (to: string, message?: string) => ({
    calls: [{ name: "archmax_advance", args: { to, reason: "r", message } }],
  });
  const answers = [
    ...["a", "b", "review"].flatMap((to) => [move(to), move(to, "Moving.")]),
    ...[...toolsOf.a, ...toolsOf.b].map((name) => ({ calls: [{ name, args: {} }] })),
    { calls: [{ name: "archmax_wait", args: { reason: "r" } }] },
    { calls: [{ name: "archmax_set_variables", args: { variables: { found: 1 } } }] },
    { text: "Hello." },
  ];

  async function converse(script: object[], decisions: boolean[]) {
    const isParked = ({ callable }) => callable.length === 0;
    const providers = await startProviders(
      (request) => (isParked(request) ? undefined : script.shift()) ?? { text: "Wait." },
    );
    onTestFinished(providers.close);
    const env = { ...providers.env, ARCHMAX_MODEL: model };
    const { send } = await flow(document, { model: undefined, env, files, results: { left: "L", right: "R" } });
    let { pending } = await send();
    for (const decides of decisions) {
      const decision = pending?.channel === "decision" &&
        decides && { to: pending.transitions[0].to, seq: pending.seq };
      ({ pending } = await send(decision ? { decision } : undefined));
    }
    return providers;
  }

  function expectOnlyGrowth({ accepted, refused }) {
    expect(refused).toEqual([]);
    accepted.forEach(({ head, items, state, callable, signatures }, index) => {
      const before = accepted[Math.max(0, index - 1)];
      expect(plainJson([head, items.slice(0, before.items.length)])).toBe(plainJson([before.head, before.items]));
      expect(signatures).toHaveLength(index);
      const granted = callable.filter((name) => !/^archmax_(?!workflow)/.test(name));
      if (callable.length > 0) expect(granted.sort()).toEqual(toolsOf[state].toSorted());
    });
  }

  it("a child's final answer comes after the stand-in that the agent has read", async () => {
    const providers = await converse(
      [move("b"), { calls: [{ name: "archmax_workflow_child", args: {} }] }],
      [false, true],
    );
    expectOnlyGrowth(providers);
    expect(plainJson(providers.accepted.at(-1).items)).toMatch(
      /Not finished yet.*The final answers.*archmax_workflow_child: /,
    );
  });

  it("any conversation only grows, keeps all its reasoning, and offers exactly the state's tools", async () => {
    const scripts = fc.array(fc.constantFrom(...answers), { minLength: 8, maxLength: 14 });
    await fc.assert(
      fc.asyncProperty(scripts, fc.array(fc.boolean(), { minLength: 6, maxLength: 6 }), async (script, decisions) =>
        expectOnlyGrowth(await converse([...script], decisions)),
      ),
      { seed: 12, numRuns: 12, endOnFailure: true },
    );
  }, 60_000);
});
