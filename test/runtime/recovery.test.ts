// What an interrupted or parked session continues with: its stored results, and the definition that it stored.
import { readdirSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it, vi } from "vitest";
import { StoreError } from "../../src/index.js";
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

/** Starts the session `s`, and stops its runtime once the tool `hang` has been called. */
async function interrupt(site, options, idempotent = true) {
  const hang = blocking(idempotent);
  const { workflow, stop } = await site.open({ ...options, tools: { ...options.tools, hang } });
  const turn = failureOf(workflow.send("s", { message: "go" }));
  await Promise.race([hang.started, turn]);
  await stop();
  expect((await turn).message).toMatch(/runtime is closed/);
}

const scriptOnly = (source) => ({
  main: {
    states: { run: { ...START, type: "code", script: "scripts/run.js", tools: { allow: ["note", "hang"] } } },
  },
  "main/scripts/run.js": source,
});

const inputsOf = (tool) => tool.calls.map(({ input }) => input);

describe("an interrupted script", () => {
  it("goes on with its stored results, clock and random numbers", async () => {
    const site = rig(
      scriptOnly(`
        const drawn = { random: Math.random(), now: Date.now() };
        const receipt = await tools.note(drawn);
        await tools.hang();
        await tools.note({ ...drawn, receipt, later: Date.now() > drawn.now + 3e6 });`),
    );
    const note = recording(() => "r".repeat(100_000));
    await interrupt(site, { tools: { note } });

    const clock = () => Date.now() + 3_600_000;
    const { workflow } = await site.open({ tools: { note, hang: recording(undefined, true) }, clock });
    expect(await workflow.resume("s")).toMatchObject({ kind: "completed", disposition: "resume" });
    const [before, ...after] = inputsOf(note);
    expect(after).toEqual([{ ...before, receipt: "r".repeat(100_000), later: true }]);
  });

  it("sees its parallel calls finish in the order that they first did", async () => {
    const site = rig(
      scriptOnly(`
        const order = [];
        await Promise.all(["slow", "quick"].map((name) => tools.note({ name }).then(() => order.push(name))));
        await tools.hang({ order });`),
    );
    const note = recording(({ name }) => new Promise((done) => setTimeout(done, name === "slow" ? 30 : 0, name)));
    await interrupt(site, { tools: { note } });

    const hang = recording(undefined, true);
    await (await site.open({ tools: { note, hang } })).workflow.resume("s");
    expect(inputsOf(hang)).toEqual([{ order: ["quick", "slow"] }]);
    expect(note.calls).toHaveLength(2);
  });

  it("is given the variables that it started with, and does not write them twice", async () => {
    const site = rig(
      scriptOnly(`
        await tools.archmax_set_variables({ variables: { count: (args.variables.count ?? 0) + 1 }, lock: true });
        await tools.hang();`),
    );
    await interrupt(site, { tools: { note: recording() } });
    const { workflow } = await site.open({ tools: { note: recording(), hang: recording(undefined, true) } });
    expect(await workflow.resume("s")).toMatchObject({ kind: "completed", variables: { count: { value: 1 } } });
  });

  it("fails its state when it does not catch a call whose outcome is unknown", async () => {
    const site = rig(scriptOnly("await tools.hang(); await tools.note();"));
    const tools = { note: recording(), hang: recording() };
    await interrupt(site, { tools }, false);
    expect((await (await site.open({ tools })).workflow.resume("s")).rejected).toMatch(/outcome is unknown/);
    expect([tools.hang.calls, tools.note.calls]).toEqual([[], []]);
  });

  it("makes no new call when it takes another path, as an evaluation does that has lost its REPL", async () => {
    const site = rig({ main: chat(["note", "hang"]) });
    const note = recording();
    const code = "await tools.note({ amount: globalThis.amount ?? 0 }); await tools.hang();";
    const talk = [calling("archmax_eval", { code: "globalThis.amount = 5" }), calling("archmax_eval", { code })];
    await interrupt(site, { model: scripted({ talk }), tools: { note } });

    // The sandbox is shared within a process, so the copy of the runtime that resumes needs its own.
    vi.resetModules();
    const { createAgent } = await import("../../src/index.js");
    const tools = { note, hang: recording(undefined, true) };
    const agent = await createAgent({ workspace: { rootDir: site.rootDir }, model: echoing(), tools });
    expect((await agent.workflow.resume("s")).reply).toMatch(/went another way/);
    await agent.close();
    expect([inputsOf(note), tools.hang.calls]).toEqual([[{ amount: 5 }], []]);
  });

  it("runs its stored source although the file has been edited", async () => {
    const site = rig(scriptOnly("await tools.hang(); await tools.note({ version: 1 });"));
    const tools = { note: recording(), hang: recording(undefined, true) };
    await interrupt(site, { tools });
    site.edit(scriptOnly("await tools.note({ version: 2 });"));

    const { workflow } = await site.open({ tools });
    await workflow.resume("s");
    await workflow.send("s", { message: "again" });
    expect(inputsOf(tools.note)).toEqual([{ version: 1 }, { version: 2 }]);
  });

  it("is left to be resumed when the store cannot give it a stored result", async () => {
    const site = rig(scriptOnly("await tools.note().catch(() => tools.note()); await tools.hang();"));
    const tools = { note: recording(() => "r".repeat(100_000)), hang: recording(undefined, true) };
    await interrupt(site, { tools });

    const { workflow, runtime } = await site.open({ tools });
    vi.spyOn(runtime.store, "readBlob").mockRejectedValueOnce(new StoreError("The disk hiccuped."));
    await expect(workflow.resume("s")).rejects.toThrow("The disk hiccuped.");
    expect((await workflow.resume("s")).kind).toBe("completed");
    expect(tools.note.calls).toHaveLength(1);
  });

  it("fails the turn, and makes no call again, when the store has lost a stored result", async () => {
    const site = rig(scriptOnly("await Promise.all([tools.note().catch(() => tools.note()), tools.hang()]);"));
    const tools = { note: recording(() => "r".repeat(100_000)), hang: recording(undefined, true) };
    await interrupt(site, { tools });

    const { workflow, runtime } = await site.open({ tools });
    vi.spyOn(runtime.store, "readBlob").mockResolvedValue(undefined);
    await expect(workflow.resume("s")).rejects.toThrow(/lost the blob/);
    expect([(await runtime.store.head("s")).status, tools.note.calls.length]).toEqual(["failed", 1]);
  });
});

it("does not take a store's outage for the failure of an interrupted child", async () => {
  const files = (version) => ({
    main: chat(["archmax_workflow_child"]),
    child: { ...chat(["hang"]), title: `Version ${version}` },
  });
  const site = rig(files(1));
  const script = { talk: [calling("archmax_workflow_child")], "child/talk": [calling("hang")] };
  await interrupt(site, { model: scripted(script) });
  site.edit(files(2));

  const tools = { hang: recording(undefined, true) };
  const { workflow, runtime } = await site.open({ model: echoing(), tools });
  const { readBlob } = runtime.store;
  // The first read is of the caller's stored definition, and the second of the child's.
  vi.spyOn(runtime.store, "readBlob")
    .mockImplementationOnce(readBlob)
    .mockRejectedValueOnce(new StoreError("The disk hiccuped."));
  await expect(workflow.resume("s")).rejects.toThrow("The disk hiccuped.");
  expect((await workflow.resume("s")).reply).toBe("heard heard done");
});

describe("an interrupted message", () => {
  const call = [{ tool: "hidden" }, { tool: "hang" }, ...advancing("end").call];
  const talk = (allow) => ({ states: { talk: { ...START, tools: { allow }, transitions: edges("end") }, end: {} } });

  it("keeps a refusal after the tool has been granted, and still makes its move", async () => {
    const site = rig({ main: talk(["hang"]) });
    const tools = { hidden: recording(), hang: recording() };
    await interrupt(site, { model: scripted({ talk: [{ call }] }), tools }, false);
    site.edit({ main: talk(["hang", "hidden"]) });

    const { workflow, sessions } = await site.open({ model: echoing(), tools, essentialTools: ["hidden"] });
    expect((await workflow.send("s", { message: "well?" })).state).toBe("end");
    expect(textsOf(await sessions.get("s"), "tool")).toEqual([
      expect.stringMatching(/^\[workflow\] BLOCKED/),
      expect.stringMatching(/outcome is unknown/),
      "Moved to 'end'.",
    ]);
    expect([tools.hidden.calls, tools.hang.calls]).toEqual([[], []]);
  });

  it("shows readers none of its step until all of it is stored", async () => {
    const site = rig({ main: chat(["hang"]) });
    const writes = [
      { tool: "write_file", input: { file_path: "scratchpad/a.txt", content: "a" } },
      { tool: "archmax_set_variables", input: { variables: { total: 1 } } },
    ];
    await interrupt(site, { model: scripted({ talk: [{ call: [...writes, { tool: "hang" }] }] }) });

    const { workflow, sessions } = await site.open({ model: echoing(), tools: { hang: recording() } });
    const seen = async () => [(await sessions.get("s")).variables.total?.value, (await sessions.files("s")).length];
    expect(await seen()).toEqual([undefined, 0]);
    await workflow.resume();
    expect(await seen()).toEqual([1, 1]);
  });

  it("is not taken over while its runtime is alive", async () => {
    const site = rig({ main: chat() });
    const [asked, answer] = [deferred(), deferred()];
    const owner = await site.open({ model: answering(() => asked.resolve() ?? answer.promise) });
    const turn = owner.workflow.send("s", { message: "hi" });
    await asked.promise;
    expect(await (await site.open({ model: echoing() })).workflow.resume()).toEqual([]);
    answer.resolve("mine");
    expect((await turn).reply).toBe("mine");
  });
});

describe("a parked session whose workflow is edited", () => {
  const note = (from, version) => `await tools.note({ from: "${from}", version: ${version} });`;
  const files = (version, review) => ({
    main: {
      tools: { allow_always: ["note"] },
      states: {
        [review]: { ...START, ...human("pay") },
        pay: {
          type: "code",
          script: "scripts/pay.js",
          before: { script: "hooks/check.js" },
          tools: { allow: ["archmax_workflow_child"] },
        },
      },
    },
    "main/hooks/check.js": `export default async ({ tools }) => { ${note("hook", version)} return ok(); };`,
    "main/scripts/pay.js": `${note("script", version)} await tools.archmax_workflow_child();`,
    child: { states: { run: { ...START, type: "code", script: "scripts/run.js", tools: { allow: ["note"] } } } },
    "child/scripts/run.js": note("child", version),
  });

  it.each([
    ["today's scripts, hooks and children while its state is there", (site) => site.edit(files(2, "review")), 2],
    ["the stored ones when its state is gone", (site) => site.edit(files(2, "renamed")), 1],
    [
      "the stored ones when its state has another type",
      (site) => site.edit({ ...files(2, "review"), main: { states: { review: START } } }),
      1,
    ],
    ["the stored ones when the file is broken", (site) => site.edit({ "main/workflow.yaml": "states: [" }), 1],
    ["the stored ones when a child is broken", (site) => site.edit({ "child/scripts/run.js": "await (" }), 1],
    ["the stored ones when all is deleted", (site) => rmSync(join(site.rootDir, "workflows"), { recursive: true }), 1],
  ])("runs %s", async (_, edit, version) => {
    const site = rig(files(1, "review"));
    const options = { model: echoing(), tools: { note: recording() } };
    await (await site.open(options)).workflow.send("s", { message: "hi" });
    edit(site);

    const runtime = await site.openRuntime(options);
    expect((await runtime.reply("s", "news?")).kind).toBe("parked");
    expect((await runtime.decide("s", { target: "pay" })).kind).toBe("completed");
    expect(inputsOf(options.tools.note)).toEqual(["hook", "script", "child"].map((from) => ({ from, version })));
  });

  it("finishes a parked child that it may no longer call", async () => {
    const child = { states: { review: { ...START, ...human("done") }, done: {} } };
    const site = rig({ main: chat(["archmax_workflow_child"]), child });
    const model = scripted({ talk: [calling("archmax_workflow_child"), { say: "Waiting." }] });
    await (await site.open({ model })).workflow.send("s", { message: "hi" });
    site.edit({ main: chat() });
    rmSync(join(site.rootDir, "workflows/child"), { recursive: true });

    const { workflow, sessions } = await site.open({ model: answering(({ asker }) => `from ${asker.workflow}`) });
    expect((await workflow.decide("s", { target: "done" })).kind).toBe("completed");
    expect(textsOf(await sessions.get("s"), "tool")).toEqual(["from child"]);
  });
});

describe("storage", () => {
  const odd = "nul \0 half \ud83d other half \udc00 whole 😀 \uffff \r\n";

  it("gives back any string from a person, a model, a tool or a script", async () => {
    const site = rig({ main: chat(["note"]) });
    const large = `${odd}${"x".repeat(10_000_000)}`;
    const call = [
      { tool: "note", input: { [odd]: odd } },
      { tool: "archmax_eval", input: { code: "await tools.note()" } },
      { tool: "archmax_set_variables", input: { variables: { odd } } },
    ];
    const first = await site.open({
      model: scripted({ talk: [{ call }, { say: "Done." }, { say: odd }] }),
      tools: { note: recording(() => odd) },
    });
    await first.workflow.send("s", { message: large });
    await first.workflow.send("s", { message: "more", variables: { large } });
    await first.stop();

    const session = await (await site.open({ tools: { note: recording() } })).sessions.get("s");
    expect(textsOf(session, "user")[0] === large && session.variables.large.value === large).toBe(true);
    expect(session.messages[1].toolCalls[0].args).toEqual({ [odd]: odd });
    expect(textsOf(session, "tool").slice(0, 2)).toEqual([odd, odd]);
    expect([session.variables.odd.value, session.messages.at(-1).text]).toEqual([odd, odd]);
  });

  it("offloads a result that is too large, whole, and cuts its preview between characters", async () => {
    const large = `x${"😀".repeat(50_000)}\0`;
    const { workflow, sessions } = await rig({ main: chat(["note"]) }).open({
      model: scripted({ talk: [calling("note"), { say: "Read." }] }),
      tools: { note: recording(() => large) },
    });
    await workflow.send("s", { message: "go" });

    const [preview] = textsOf(await sessions.get("s"), "tool");
    const [{ path }] = await sessions.files("s");
    expect([preview.length <= 2000, preview.isWellFormed(), preview.includes(path)]).toEqual([true, true, true]);
    expect(Buffer.from(await sessions.readFile("s", path)).toString() === large).toBe(true);
  });

  it("takes under four times the conversation, however often a script reads the history", async () => {
    const site = rig({
      main: {
        states: {
          talk: { ...START, transitions: edges("check") },
          check: { type: "code", script: "scripts/check.js", transitions: edges("talk") },
        },
      },
      "main/scripts/check.js":
        'await tools.archmax_get_history(); await tools.archmax_advance({ to: "talk", reason: "fine" });',
    });
    const model = answering(({ messages }) =>
      messages.at(-1).role === "user"
        ? { calls: [{ name: "archmax_advance", args: { to: "check", reason: "" } }] }
        : "Noted.",
    );
    const { workflow, sessions, stop } = await site.open({ model });
    for (let turn = 0; turn < 60; turn++) await workflow.send("s", { message: `${turn} ${"word ".repeat(200)}` });
    const conversation = JSON.stringify((await sessions.get("s")).messages).length;
    await stop();

    const sizes = readdirSync(site.storeDirectory).map((name) => statSync(join(site.storeDirectory, name)).size);
    expect(sizes.reduce((total, size) => total + size)).toBeLessThan(4 * conversation);
  });
});

it("passes a decision down to a child under the version that accepted it, when a stale worker continues the turn", async () => {
  const files = (approver) => ({
    main: chat(["archmax_workflow_child"]),
    child: { states: { ask: { ...START, ...human("done"), approvers: [approver] }, done: {} } },
  });
  const site = rig(files("bob"));
  const model = answering(({ messages, asker }) =>
    asker.state === "talk" && !messages.some(({ role }) => role === "tool")
      ? { calls: [{ name: "archmax_workflow_child", args: {} }] }
      : "Done.",
  );
  const stale = await site.open({ model });
  await stale.workflow.send("s", { message: "go" });
  await stale.runtime.workflow("child");
  site.edit(files("alice"));

  const { workflow, runtime } = await site.open({ model });
  const { claim } = runtime.store;
  vi.spyOn(runtime.store, "claim").mockImplementationOnce(claim).mockRejectedValueOnce(new Error("The disk hiccuped."));
  await expect(workflow.decide("s", { to: "done", by: "alice" })).rejects.toThrow("The disk hiccuped.");
  await stale.workflow.resume("s");
  expect((await stale.sessions.get("s~1")).trail.at(-1)).toMatchObject({ to: "done", by: "alice" });
});
