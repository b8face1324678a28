// One decision admits one call, with the facts that were shown, whatever happens to the session.
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { NothingDoneError } from "../../src/index.js";
import { deskWorkflow, go, openDesk, PAYING, PAYS, pay, script, set, WAIT, write } from "../support/approval-desk.js";
import { chat, deferred, edges, recording, START } from "../support/rig.js";
import { workspace } from "../support/workspace.js";

const TEN = { amount: 10 };
const child = { name: "archmax_workflow_child", args: {} };
const CALLS_CHILD = { tools: { allow: [child.name] } };
const behind = (calls) => ({ guarantees: [{ tool: "pay", after: "review", calls }] });

async function parked(files, options = {}, ...calls) {
  const desk = await openDesk("main" in files ? files : { main: files }, options);
  await desk.park(...calls);
  return desk;
}

describe("a decision admits", () => {
  it("one call by a model: in its message, in its turn and in the next", async () => {
    const desk = await parked(deskWorkflow({ pay: PAYS }));
    await desk.approve([pay(), pay()], [pay({ amount: 9999 })]);
    await desk.send([pay()]);
    expect(desk.paid()).toEqual([TEN]);
    expect(desk.blocked).toEqual(Array(3).fill("approval.spent"));
  });

  it.each([
    [2, 2],
    ["unlimited", 4],
  ])("as many as calls: %s says", async (calls, expected) => {
    const desk = await parked(deskWorkflow({ pay: PAYS }, behind(calls)));
    await desk.approve([pay(), pay(), pay()], [pay()]);
    expect(desk.paid()).toHaveLength(expected);
  });

  it("one call by code that a model runs", async () => {
    const desk = await parked(deskWorkflow({ pay: PAYS }));
    await desk.approve([
      { name: "archmax_eval", args: { code: "for (const amount of [10, 20]) await tools.pay({ amount })" } },
    ]);
    expect([desk.paid(), desk.blocked]).toEqual([[TEN], ["approval.spent"]]);
  });

  it("every call of one run of a script, and no second run", async () => {
    const states = { pay: script("pay", { ...PAYS, transitions: edges("paid") }), paid: { transitions: edges("pay") } };
    const source = `${PAYING} ${PAYING} await tools.archmax_advance({ to: "paid", reason: "" });`;
    const desk = await parked({ main: deskWorkflow(states), "main/scripts/pay.js": source });
    expect((await desk.approve([go("pay")])).rejected).toMatch(/approval\.spent/);
    expect(desk.paid()).toEqual([TEN, TEN]);
  });

  it("one run of a hook", async () => {
    const main = deskWorkflow({ pay: { after: { script: "hooks/pay.js" } } });
    const desk = await parked({
      main,
      "main/hooks/pay.js": `export default async ({ tools }) => { ${PAYING} return ok(); };`,
    });
    await desk.approve();
    await desk.send();
    expect([desk.paid(), desk.blocked]).toEqual([[TEN], ["approval.spent"]]);
  });

  it("one call among the session and all its children", async () => {
    const desk = await parked({
      main: deskWorkflow({ pay: { tools: { allow: ["pay", child.name] } } }),
      child: chat(["pay"]),
    });
    await desk.approve([child, child], [pay()], [pay()]);
    await desk.send([pay()]);
    expect([desk.paid(), desk.blocked]).toEqual([[TEN], ["approval.spent", "approval.spent"]]);
  });

  it("no call by a child that its caller has stopped waiting for", async () => {
    const main = deskWorkflow({ pay: script("pay", CALLS_CHILD) });
    const desk = await parked({ main, "main/scripts/pay.js": `await tools.${child.name}({});`, child: chat(["pay"]) });
    await desk.approve([WAIT]);
    desk.plan([pay()]);
    await desk.workflow.deliver("s~1", { trigger: "parcel" });
    expect([desk.paid(), desk.blocked]).toEqual([[], ["guarantee.broken"]]);
  });

  it("one start of a sub-workflow, and one use of a built-in tool", async () => {
    const guarantees = [child.name, "remove_file"].map((tool) => ({ tool, after: "review" }));
    const main = {
      ...deskWorkflow({ pay: { tools: { allow: [child.name, "remove_file"] } } }, { guarantees }),
      tools: { allow_always: ["write_file"] },
    };
    const desk = await parked({ main, child: chat() }, {}, write("scratchpad/a", ""), write("scratchpad/b", ""));
    const remove = (file_path) => ({ name: "remove_file", args: { file_path } });
    await desk.approve([child, child, remove("scratchpad/a"), remove("scratchpad/b")]);
    const { children, files } = await desk.sessions.export("s");
    expect([children.length, files.map(({ path }) => path)]).toEqual([1, ["scratchpad/b"]]);
  });

  it("one more call for each new decision", async () => {
    const desk = await parked(deskWorkflow({ pay: { ...PAYS, transitions: edges("review") } }));
    await desk.approve([pay()], [set({ amount: 20 }), go("review")]);
    await desk.approve([pay({ amount: "${{amount}}" }), pay()]);
    expect(desk.paid()).toEqual([TEN, { amount: 20 }]);
  });
});

describe("nothing is spent by a call that", () => {
  it("was blocked, or missed its schema", async () => {
    const tool = Object.assign(recording(), { inputSchema: z.object({ amount: z.number() }) });
    const main = deskWorkflow({ pay: { tools: { allow: [{ tool: "pay", args: { amount: ["10"] } }] } } });
    const desk = await parked(main, { tools: { pay: tool } });
    await desk.approve([pay({ amount: 11 }), pay({ amount: ["10"] }), pay()]);
    expect([desk.paid(), desk.blocked]).toEqual([[TEN], ["tool.arguments"]]);
  });

  it("only reads", async () => {
    const desk = await parked(deskWorkflow({ pay: PAYS }), {
      tools: { pay: Object.assign(recording(undefined, true), { readOnly: true }) },
    });
    await desk.approve([pay(), pay()]);
    expect(desk.paid()).toHaveLength(2);
  });

  it.each([
    ["itself", { main: deskWorkflow({ pay: PAYS }) }, []],
    ["in a child", { main: deskWorkflow({ pay: CALLS_CHILD }), child: chat(["pay"]) }, [[child]]],
  ])("threw NothingDoneError %s", async (_, files, first) => {
    const tool = recording(({ amount }) => {
      if (amount === 1) throw new NothingDoneError("The card was declined.");
    });
    const desk = await parked(files, { tools: { pay: tool } });
    const { unsettled } = await desk.approve(...first, [pay({ amount: 1 })], [pay()], [pay()]);
    expect([desk.paid(), desk.blocked, unsettled]).toEqual([[{ amount: 1 }, TEN], ["approval.spent"], undefined]);
  });
});

describe("what was shown", () => {
  const evidence = ["scratchpad/claim.txt", "shop/prices.txt"];
  const states = { prepare: { transitions: edges("pay", "work") }, pay: script("pay") };
  const files = { main: deskWorkflow(states, { review: { evidence } }), "main/scripts/pay.js": PAYING };

  async function withMount(workflows = files) {
    const path = workspace({ "prices.txt": "10" });
    const desk = await parked(
      workflows,
      { workspace: { mounts: { shop: { path, readOnly: false } } } },
      set({ title: "Claim" }),
      write(evidence[0], "ten"),
    );
    const read = async (file, sessionId = "s") => Buffer.from(await desk.sessions.readFile(sessionId, file)).toString();
    return { ...desk, read, reprice: (text) => writeFileSync(join(path, "prices.txt"), text) };
  }

  it("is the variables and the evidence as they were at the park, in a fork too", async () => {
    const desk = await withMount();
    desk.reprice("9999");
    const { pending, steps } = await desk.send().then(() => desk.sessions.get("s"));
    await desk.workflow.fork("s", { at: steps, sessionId: "f" });
    await expect(desk.sessions.seed("s", { [evidence[0]]: "9999" })).rejects.toThrow(/approval\.frozen/);
    expect([pending.facts, await desk.read(evidence[0]), await desk.read(evidence[1])]).toEqual([TEN, "ten", "10"]);
    await desk.sessions.delete("s");
    expect(await desk.read(evidence[1], "f")).toBe("10");
  });

  it("cannot be changed by a model, by any tool, or by a delivery", async () => {
    const desk = await withMount();
    const moving = { name: "move_file", args: { source: evidence[0], destination: "scratchpad/gone.txt" } };
    const evaluating = {
      name: "archmax_eval",
      args: { code: `await tools.write_file({ file_path: "/${evidence[0]}", content: "" })` },
    };
    await desk.approve(
      [set({ amount: 9999 }), write(evidence[0], "9999"), write(evidence[1], "9999"), moving, evaluating],
      [set({ amount: 10, remark: "new" }), WAIT],
    );
    expect(desk.blocked).toEqual(Array(5).fill("approval.frozen"));
    await expect(desk.deliver({ amount: 9999 })).rejects.toThrow(/approval\.frozen/);
    const { variables } = await desk.deliver({ amount: 10, tracking: "T1" }, [go("pay")]);
    expect([desk.paid(), variables.remark.value, await desk.read(evidence[0])]).toEqual([[TEN], "new", "ten"]);
  });

  it("cannot be changed through a host tool that a model calls, or a child's model", async () => {
    const scribble = recording((_, context) => context.workspace.write(evidence[0], "9999"));
    const prepare = { ...states.prepare, tools: { allow: ["scribble", child.name] } };
    const main = deskWorkflow({ ...states, prepare }, { review: { evidence } });
    const path = workspace({ "prices.txt": "10" });
    const options = { tools: { scribble }, workspace: { mounts: { shop: { path, readOnly: false } } } };
    const desk = await parked({ ...files, main, child: chat() }, options, write(evidence[0], "ten"));
    await desk.approve([{ name: "scribble", args: {} }], [child], [write(evidence[1], "9999")]);
    const { messages } = await desk.sessions.get("s");
    expect(messages.find(({ tool }) => tool === "scribble").text).toMatch(/approval\.frozen/);
    expect(desk.blocked).toEqual(["approval.frozen"]);
  });

  it("cannot be changed by a delivery to the child that was handed it", async () => {
    const only = { triggers: { manual: { requires: ["amount"] } }, ...PAYS };
    const desk = await parked({ main: deskWorkflow({ pay: CALLS_CHILD }), child: { states: { only } } });
    await desk.approve([{ ...child, args: TEN }], [WAIT]);
    await expect(desk.deliver({ amount: 9999 })).rejects.toThrow(/approval\.frozen/);
  });

  it("cannot be changed while the approved call is running", async () => {
    const [marked, main] = [
      deferred(),
      deskWorkflow({ pay: { tools: { allow: ["pay", "mark"] } } }, { review: { evidence } }),
    ];
    const tools = { pay: recording(() => marked.promise), mark: recording(() => marked.resolve()) };
    const desk = await parked(main, { tools }, write(evidence[0], "ten"));
    const code = `await tools.write_file({ file_path: "${evidence[0]}", content: "" }).catch(() => {}); await tools.mark();`;
    await desk.approve([pay(), { name: "archmax_eval", args: { code } }]);
    expect(desk.blocked).toEqual(["approval.frozen"]);
  });

  it("is free again once the call is out of reach, or has been made", async () => {
    const away = await withMount();
    await away.approve([go("work")], [set({ amount: 20 })]);
    const spent = await parked(deskWorkflow({ pay: PAYS }));
    await spent.approve([pay()], [set({ amount: 20 })]);
    expect([away.blocked, spent.blocked]).toEqual([[], []]);
  });

  it.each([
    ["a variable", set({ amount: 9999 })],
    ["a file", write(evidence[0], "9999")],
    ["a mount's file", write(evidence[1], "9999")],
  ])("is not covered, once %s has changed, by an approval that an edit makes usable again", async (_, change) => {
    const desk = await withMount({ main: deskWorkflow({ pay: PAYS }, { review: { evidence } }) });
    await desk.approve([pay()], [change]);
    desk.site.edit({ main: deskWorkflow({ pay: PAYS }, behind(2)) });
    await desk.runtime.reload();
    await desk.send([pay({ amount: "${{amount}}" })]);
    expect([desk.paid(), desk.blocked]).toEqual([[TEN], ["guarantee.broken"]]);
  });
});

describe("a guarantee holds from the log", () => {
  it.each([
    ["a tool", [{ tool: "pay", after: "review" }]],
    ["a state", [{ state: "pay", after: "review" }]],
  ])("on %s, in a fork from any step after the decision", async (_, guarantees) => {
    const desk = await parked({
      main: deskWorkflow({ pay: script("pay") }, { guarantees }),
      "main/scripts/pay.js": PAYING,
    });
    const { steps: parkedAt } = await desk.sessions.get("s");
    await desk.approve();
    for (let at = parkedAt + 1; at <= (await desk.sessions.get("s")).steps; at++) {
      await desk.workflow.fork("s", { at, sessionId: `f${at}` });
      await desk.workflow.resume(`f${at}`);
      expect((await desk.workflow.send(`f${at}`, { message: "Well?" })).state).toBe("work");
    }
    expect([desk.paid(), desk.blocked]).toEqual([[TEN], ["guarantee.broken"]]);
  });

  it("when an edit puts a gate before where a session stands", async () => {
    const desk = await openDesk({ main: { states: { work: { ...START, transitions: edges("pay") }, pay: PAYS } } });
    await desk.send([go("pay")]);
    desk.site.edit({ main: deskWorkflow({ pay: PAYS }) });
    await desk.runtime.reload();
    await desk.send([pay()]);
    expect([desk.paid(), desk.blocked]).toEqual([[], ["guarantee.broken"]]);
  });

  it("when an edit relabels the edge that refused as the one that approves", async () => {
    const review = (type) => ({
      review: { transitions: [{ to: "pay", type }] },
      guarantees: type === "approve" ? undefined : [],
    });
    const desk = await parked(deskWorkflow({ pay: PAYS }, review("reject")));
    await desk.approve();
    desk.site.edit({ main: { ...deskWorkflow({ pay: PAYS }, review("approve")), ...behind(1) } });
    await desk.runtime.reload();
    await desk.send([pay()]);
    expect([desk.paid(), desk.blocked]).toEqual([[], ["guarantee.broken"]]);
  });

  it("for a child that began before an edit added the guarantee", async () => {
    const desk = await parked({ main: deskWorkflow({ pay: CALLS_CHILD }, { guarantees: [] }), child: chat(["pay"]) });
    await desk.approve([child], [WAIT]);
    desk.site.edit({ main: deskWorkflow({ pay: CALLS_CHILD }) });
    await desk.runtime.reload();
    await desk.deliver({}, [pay()]);
    expect([desk.paid(), desk.blocked]).toEqual([[], ["guarantee.broken"]]);
  });

  it("after a cancel, which voids the approval", async () => {
    const desk = await parked(deskWorkflow({ pay: PAYS }));
    await desk.approve([WAIT]);
    await desk.workflow.cancel("s");
    expect((await desk.send([pay()])).state).toBe("work");
    expect(desk.paid()).toEqual([]);
  });
});

describe("validate", () => {
  async function diagnosticsOf(main, tool = {}) {
    const inputSchema = z.object({ order: z.string(), amount: z.number(), remark: z.string().optional() });
    const { runtime, site } = await openDesk(
      { main: chat() },
      { tools: { pay: { ...recording(undefined, true), inputSchema, ...tool } } },
    );
    site.edit({ main, "main/scripts/pay.js": PAYING });
    return (await runtime.validate("main")).map(({ severity, message }) => `${severity}: ${message}`);
  }
  const guarded = (args) => deskWorkflow({ pay: { tools: { allow: [{ tool: "pay", args }] } } });
  const unguaranteed = deskWorkflow({ pay: script("pay") }, { guarantees: [] });
  const appealed = (after, type = "approve") =>
    deskWorkflow(
      { pay: script("pay"), appeal: { transitions: edges("pay") } },
      {
        review: {
          transitions: [
            { to: "pay", type, description: "Yes." },
            { to: "appeal", type: "reject" },
          ],
        },
        guarantees: [{ tool: "pay", after }],
      },
    );

  it.each([
    [
      "a refusal that leads to the call",
      appealed("review"),
      /^error: .*Only an approval at 'review' counts.*'review' → 'appeal'/s,
    ],
    ["the same where no edge is labelled approve", appealed("review", "none"), /^error: .*Only an approval/],
    [
      "calls with no human state",
      deskWorkflow({ pay: script("pay") }, { guarantees: [{ tool: "pay", after: "work", calls: 2 }] }),
      /^error: 'calls' counts/,
    ],
    ["calls: 0", deskWorkflow({ pay: script("pay") }, behind(0)), /^error: /],
    [
      "a tool behind a person with no guarantee",
      unguaranteed,
      /^warning: 'pay' is reached only after a person decides/,
    ],
    [
      "a model with a bare grant",
      deskWorkflow({ pay: PAYS }),
      /^warning: The model is free to choose the arguments in/,
    ],
    ["a model with a wildcard", guarded({ amount: ["*"] }), /^warning: The model is free to choose the arguments in/],
    [
      "a model with the amount left open",
      guarded({ order: ["W1"] }),
      /^warning: The model is free to choose the arguments 'amount'/,
    ],
  ])("reports %s", async (_, main, expected) => {
    expect((await diagnosticsOf(main))[0]).toMatch(expected);
  });

  it.each([
    ["a call in a code state", deskWorkflow({ pay: script("pay") })],
    ["a model that may choose only a remark", guarded({ order: ["W1"], amount: { maximum: 10 } })],
    [
      "a guard on facts, which are frozen",
      deskWorkflow({
        pay: { tools: { allow: [{ tool: "pay", args: { order: ["${{order}}"], amount: [10] } }] } },
        work: { ...START, requires: ["order"], transitions: edges("review") },
      }),
    ],
    ["a tool that only reads", unguaranteed, { readOnly: true }],
    ["a tool that has a rule", { ...unguaranteed, rules: [{ tool: "pay", limit: { calls: 1 } }] }],
  ])("has nothing to say of %s", async (_, main, tool = {}) => {
    expect(await diagnosticsOf(main, tool)).toEqual([]);
  });
});
