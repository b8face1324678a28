import { readdirSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { expect, it, onTestFinished, vi } from "vitest";
import { parse } from "yaml";
import { scriptedModel, writeCase } from "../../src/cases/index.js";
import { createRuntime } from "../../src/index.js";
import { advance, call, runOne, runShop, shop, shopWith } from "../support/cases.js";
import { png } from "../support/media.js";
import { workspace } from "../support/workspace.js";

const toolsOf = (handler) => ({ get_order: { description: "d", inputSchema: { type: "object" }, handler } });

/** Plays a session, writes its case, and runs that with a host tool that must not be reached. */
async function replay({ script, handler = () => ({ total: 20 }), files = {}, mounts = {}, options = {} }, play) {
  const root = shopWith({}, files);
  const place = { rootDir: root, mounts };
  const model = scriptedModel(script);
  const runtime = await createRuntime({ workspace: place, model, tools: toolsOf(handler), ...options });
  onTestFinished(() => runtime.close());
  await play(await runtime.workflow("shop"), runtime);
  model.verify();
  const written = await writeCase(runtime, "s1");
  const real = vi.fn();
  const { cases } = await runShop(root, { workspace: place, tools: toolsOf(real) });
  expect(cases).toMatchObject([{ failures: [], status: "passed" }]);
  expect(real).not.toHaveBeenCalled();
  return { runtime, written, document: parse(readFileSync(join(root, written.file), "utf8")) };
}

const sold = { intake: [advance("price")], done: [{ say: "Sold." }] };
const withIntake = (line: string, other: string) => ({
  "workflows/shop/workflow.yaml": shop["workflows/shop/workflow.yaml"].replace(line, other),
});
const buy = (workflow) => workflow.send("s1", { message: "One pen." });

it("replays a wait, a reply at a park, a decision and a follow-up", async () => {
  const script = {
    intake: [{ say: "Which?", ...call("archmax_wait", { reason: "the item" }) }, advance("price")],
    approval: [{ say: "One moment." }, { say: "Still waiting." }],
    done: [{ say: "Sold." }, { say: "You are welcome." }],
  };
  const { document } = await replay({ script, handler: () => ({ total: 900 }) }, async (workflow) => {
    await workflow.send("s1", { message: "Hello.", trigger: { id: "restock" }, variables: { customer: "ann" } });
    await workflow.deliver("s1", { trigger: { id: "chosen" }, variables: { item: "pen" } });
    await workflow.reply("s1", "Any news?");
    await workflow.decide("s1", { target: "done", by: "bo", comment: "Fine." });
    await workflow.send("s1", { message: "Thanks.", trigger: { id: "restock" } });
  });
  expect(document).toMatchObject({ trigger: { id: "restock" }, variables: { customer: "ann" }, model: script });
  expect(document.steps).toContainEqual({ decide: { to: "done", by: "bo", comment: "Fine." } });
  expect(document.steps).toContainEqual({ trail: { to: "done", kind: "human", count: 1 } });
});

it("replays a tool whose answer to one input changes, fails, or is very long", async () => {
  const answers = ["/looks/i", new Error("Down."), "x".repeat(200_000), { total: 20 }];
  const handler = () => {
    const answer = answers.shift();
    if (answer instanceof Error) throw answer;
    return answer;
  };
  const look = call("get_order", { id: "ORD-1" });
  const { document } = await replay(
    { script: { ...sold, intake: [look, look, look, advance("price")] }, handler },
    buy,
  );
  expect(document.mocks.map(({ result, error }) => error ?? result)).toEqual([
    "/looks/i",
    expect.stringMatching(/^Down\./),
    "x".repeat(200_000),
    { total: 20 },
    "The recorded session made no such call.",
  ]);
});

it("replays children, one of which parks", async () => {
  const both = { call: ["pen", "ink"].map((item) => ({ tool: "archmax_workflow_stock", input: { item } })) };
  const script = {
    intake: [{ say: "Counting.", ...both }, advance("price")],
    "stock/count": [
      call("archmax_wait", { reason: "a recount" }),
      call("get_order", { id: "ink" }),
      { say: "Two." },
      { say: "One." },
    ],
    done: sold.done,
  };
  const { document } = await replay({ script }, async (workflow) => {
    await buy(workflow);
    await workflow.deliver("s1", { trigger: { id: "recounted" } });
  });
  expect(document.steps).toContainEqual({ ranWorkflow: { workflow: "stock", status: "ok", count: 2 } });
});

it("replays a timer, at the times that the session saw", async () => {
  let now = Date.parse("2030-01-01T00:00:00Z");
  const script = {
    ...sold,
    intake: [{ say: "Later.", ...call("archmax_wait", { reason: "r", until: "1d" }) }, advance("price")],
  };
  const { document } = await replay({ script, options: { clock: () => now } }, async (workflow) => {
    await buy(workflow);
    now += 90_000_000;
    await workflow.wake("s1");
  });
  expect(document.clock).toBe("2030-01-01T00:00:00.000Z");
  expect(document.steps).toContainEqual({ clock: "2030-01-02T01:00:00.000Z" });
});

it("replays a turn that the provider refused", () =>
  replay({ script: { intake: [{ error: "Filtered." }] } }, (workflow) => buy(workflow).catch(() => {})));

it("keeps seeded files: text in the case, and bytes as a fixture", async () => {
  const { document, written, runtime } = await replay({ script: sold }, async (workflow, { sessions }) => {
    await sessions.seed("s1", { "note.txt": "Zürich", "logo.png": new Uint8Array([0xff, 0]) }, { workflow: "shop" });
    await buy(workflow);
  });
  expect(document.workspace["note.txt"]).toBe("Zürich");
  expect([...readFileSync(join(runtime.options.rootDir, written.fixtures[0]))]).toEqual([0xff, 0]);
});

it("replays a file that was handed in", async () => {
  const files = withIntake(
    "triggers: { manual:, restock: }",
    "triggers: { manual: { requires: [{ name: list, type: file }] } }",
  );
  const { document } = await replay({ script: sold, files }, (workflow) =>
    workflow.send("s1", { files: { list: { name: "list.txt", content: "pen" } } }),
  );
  expect(document.workspace).toEqual({ [document.variables.list]: "pen" });
});

it("replays what was read from and written to a mount, without touching it", async () => {
  const folder = workspace({ "prices.txt": "pen 20" });
  const files = withIntake("instructions: Take the order.", "mounts: { allow: [books] }");
  const reads = call("read_file", { file_path: "books/prices.txt" });
  const writes = call("write_file", { file_path: "books/sold.txt", content: "pen" });
  const script = { ...sold, intake: [reads, writes, advance("price")] };
  const mounts = { books: { path: folder, readOnly: false } };
  const { document } = await replay({ script, files, mounts }, async (workflow) => {
    await buy(workflow);
    rmSync(join(folder, "sold.txt"));
  });
  expect(document.mocks[0]).toMatchObject({ tool: "read_file", result: expect.stringContaining("pen 20") });
  expect(readdirSync(folder)).toEqual(["prices.txt"]);
});

it("never overwrites a case, and refuses a name that is a path", async () => {
  const { runtime } = await replay({ script: sold }, buy);
  await expect(writeCase(runtime, "s1")).rejects.toThrow("is there already");
  await expect(writeCase(runtime, "s1", "../x")).rejects.toThrow("cannot name a case");
  await expect(writeCase(runtime, "s2")).rejects.toMatchObject({ name: "UnknownSessionError" });
});

it("replays attachments with their messages, also one that has no words", async () => {
  const reading = call("read_file", { file_path: "scratchpad/attachments/pen.png" });
  const script = { intake: [reading, advance("price")], approval: [{ say: "One moment." }, { say: "Noted." }] };
  const { document } = await replay({ script, handler: () => ({ total: 900 }) }, async (workflow) => {
    await workflow.send("s1", { message: "Look.", attachments: [{ name: "pen.png", content: png() }] });
    await workflow.reply("s1", { attachments: [{ name: "note.txt", content: "It is bent." }] });
  });
  expect(document.workspace).toBeUndefined();
  expect(document.steps.flatMap(({ send }) => send?.attachments ?? [])).toEqual([
    { name: "pen.png", content: { from: expect.stringContaining("pen") } },
    { name: "note.txt", content: "It is bent." },
  ]);
  const lost = { send: { attachments: [{ name: "pen.png", content: { from: "lost.png" } }] } };
  await expect(runOne({ steps: [lost, { succeeded: true }] })).rejects.toThrow("There is no fixture 'lost.png'");
});
