import { expect, test } from "vitest";
import { call, code, flow, human, keep, manual, route, say, together, workflowFiles } from "../support/flow.js";

const CHILD = "archmax_workflow_child";
const caller = (state = {}, root = {}) => ({
  ...root,
  states: { a: { ...manual, tools: { allow: [CHILD] }, ...state }, trouble: {} },
});
const scripted = (signature: object, source: string, state = {}, slug = "child") =>
  workflowFiles(slug, { states: { c: code("c", { triggers: { manual: signature }, ...state }) } }, { c: source });

test("arguments go down and returns come up, and nothing else does", async () => {
  const signature = { description: "Looks.", requires: [{ name: "n", type: "integer" }], returns: ["kept", "spare"] };
  const { agent, send, requests, answersIn } = await flow(caller(), {
    files: scripted(
      signature,
      `${keep("args.variables")} await tools.archmax_set_variables({ variables: { own: 1 } });`,
    ),
    answers: {
      a: [together(call(CHILD, { n: "1" }), call(CHILD, { n: 1, forged: true }), call(CHILD, { n: 2 })), say("Done.")],
    },
  });
  const outcome = await send({ variables: { secret: "s" } });
  expect(requests[0]?.tools.find(({ name }) => name === CHILD)).toMatchObject({
    description: expect.stringContaining("Looks."),
    parameters: { properties: { n: { type: "integer" } }, required: ["n"] },
  });
  const [mistyped, forged, answer] = await answersIn();
  expect([mistyped, forged]).toEqual([expect.stringContaining("BLOCKED"), expect.stringContaining("not 'forged'")]);
  const note = "Not all return variables were set by the sub-workflow: 'spare' was not set.";
  expect(JSON.parse(String(answer))).toEqual({
    message: "",
    returns: { kept: { n: 2, trigger: "manual" }, spare: null, note },
  });
  expect(Object.keys(outcome.variables).sort()).toEqual(["kept", "secret", "trigger"]);
  expect(
    (await agent.sessions.list({ parentSessionId: "s", workflow: "child" })).map(({ sessionId }) => sessionId),
  ).toEqual(["s~1"]);
});

test("files are copied down and up, byte for byte", async () => {
  const signature = { requires: [{ name: "doc", type: "file" }], returns: [{ name: "kept", type: "file" }] };
  const source = `await tools.copy_file({ source: args.variables.doc, destination: "scratchpad/in.bin" }); ${keep("'scratchpad/in.bin'")}`;
  const { agent, send } = await flow(caller(), {
    files: scripted(signature, source),
    answers: { a: [call(CHILD, { doc: "${{doc}}" }), say("Done.")] },
  });
  const content = Uint8Array.from([0, 255, 13, 10]);
  const { variables } = await send({ files: { doc: { name: "in.bin", content } } });
  expect(variables.kept?.value).toBe("scratchpad/attachments/in-1.bin");
  expect([...((await agent.sessions.readFile("s", "scratchpad/attachments/in-1.bin")) ?? [])]).toEqual([...content]);
});

test("a script fans out four at a time to children that need the sandbox themselves", async () => {
  let [running, peak] = [0, 0];
  const slow = {
    description: "Waits.",
    inputSchema: { type: "object" },
    async handler() {
      peak = Math.max(peak, ++running);
      await new Promise((done) => setTimeout(done, 20));
      running--;
    },
  };
  const a = `await Promise.all(Array.from({ length: 60 }, (_, n) => tools.archmaxWorkflowChild({ n })));`;
  const { send } = await flow(caller(code("a")), {
    model: undefined,
    tools: { slow },
    scripts: { a },
    files: scripted({ requires: ["n"], returns: ["kept"] }, `await tools.slow(); ${keep("args.variables.n")}`, {
      tools: { allow: ["slow"] },
    }),
  });
  const outcome = await send();
  expect([outcome.kind, outcome.trail.length, outcome.variables.kept?.value]).toEqual(["completed", 61, 59]);
  expect(peak).toBeGreaterThan(1);
  expect(peak).toBeLessThanOrEqual(4);
});

test("denials bind every level below, and nesting stops at three", async () => {
  const level = (slug: string, next: string) =>
    scripted(
      {},
      `console.log(typeof tools.pay); await tools["archmax_workflow_${next}"]().catch((e) => console.log(e.message));`,
      { tools: { allow: ["pay", `archmax_workflow_${next}`] } },
      slug,
    );
  const { send, events } = await flow(caller(code("a"), { tools: { forbid_always: ["pay"] } }), {
    results: { pay: "" },
    scripts: { a: "await tools.archmaxWorkflowChild();" },
    files: {
      ...level("child", "two"),
      ...level("two", "three"),
      ...level("three", "four"),
      ...scripted({}, "", {}, "four"),
    },
  });
  await send();
  const lines = events.flatMap((event) => (event.type === "code-output" ? event.line : []));
  expect(lines).toEqual(["undefined", expect.stringContaining("at most 3 deep"), "undefined", "undefined"]);
});

test("a failed child fails its caller's state unless a later call succeeds", async () => {
  const source = `if (!args.variables.ok) await tools.archmax_raise({ code: "no-match", reason: "none" });`;
  const failing = call(CHILD, { ok: false });
  const { send, answersIn } = await flow(caller({ on_error: "trouble" }), {
    files: scripted({ requires: ["ok"] }, source),
    answers: {
      a: [failing, say("Gave up."), failing, call(CHILD, { ok: true }), say("Done.")],
      trouble: [say("Sorry.")],
    },
  });
  expect(route(await send())).toBe("trigger:a sub-workflow:a on_error:trouble");
  expect((await answersIn())[0]).toMatch(/'child'.*'c'.*'no-match'.*none/);
  expect(await send({}, "t")).toMatchObject({ kind: "completed", state: "a" });
});

const approved = workflowFiles(
  "child",
  {
    states: {
      ask: { ...human("pay"), triggers: { manual: { requires: ["n"] } } },
      pay: code("pay", { tools: { allow: ["pay"] } }),
    },
  },
  { pay: "await tools.pay({ n: args.variables.n });" },
);

test("parked children are decided through their caller, in call order", async () => {
  const { send, effects } = await flow(caller(), {
    files: approved,
    results: { pay: "" },
    answers: {
      a: [together(call(CHILD, { n: 1 }), call(CHILD, { n: 2 })), say("Two to go."), say("One to go."), say("Done.")],
    },
  });
  expect((await send()).pending).toMatchObject({ state: "ask", child: { sessionId: "s~1" } });
  expect((await send({ decision: { target: "pay" } })).pending).toMatchObject({ child: { sessionId: "s~2" } });
  expect((await send({ decision: { target: "pay", seq: 2 } })).kind).toBe("completed");
  expect(effects).toEqual([
    ["pay", { n: 1 }],
    ["pay", { n: 2 }],
  ]);
});

test("a child's wait takes its caller's delivery", async () => {
  const { send, answersIn } = await flow(caller(), {
    files: workflowFiles("child", { states: { c: manual } }),
    answers: {
      a: [call(CHILD), say("Waiting."), say("Done.")],
      "child/c": [call("archmax_wait", { reason: "bank" }), say("Settled.")],
    },
  });
  expect((await send()).parkedChannel).toBe("input");
  expect((await send({ delivery: { trigger: { id: "bank" } } })).reply).toBe("Done.");
  expect(await answersIn()).toEqual(["Settled."]);
});

test("a script's call of a child that parks rejects with 'parked'", async () => {
  const a = keep("await tools.archmaxWorkflowChild({ n: 1 }).catch((error) => error.message)");
  const { send } = await flow(caller(code("a")), { files: approved, results: { pay: "" }, scripts: { a } });
  expect((await send()).variables.kept?.value).toMatch(/^parked/);
});

test("a cancel reaches a child's running tool", async () => {
  const controller = new AbortController();
  let aborted = false;
  const hang = {
    description: "Hangs.",
    inputSchema: { type: "object" },
    handler: (_: unknown, { signal }: { signal: AbortSignal }) =>
      new Promise(() => {
        signal.addEventListener("abort", () => (aborted = true));
        controller.abort();
      }),
  };
  const { agent } = await flow(caller(), {
    tools: { hang },
    files: scripted({}, "await tools.hang();", { tools: { allow: ["hang"] } }),
    answers: { a: [call(CHILD)] },
  });
  await expect(agent.workflow.send("s", {}, { signal: controller.signal })).rejects.toThrow("cancelled");
  const sessions = await Promise.all(["s", "s~1"].map((id) => agent.sessions.get(id)));
  expect([aborted, ...sessions.map((session) => session?.exit)]).toMatchObject([
    true,
    { code: "turn-cancelled" },
    { code: "turn-cancelled" },
  ]);
});
